//! Weir beside the other programs, as bars in SVG. Each panel has a scale of its own, from zero.

use super::Row;

const COLUMNS: usize = 2;
const MARGIN: usize = 16;
const PANEL: (usize, usize) = (360, 100);
const LABELS: usize = 104;
const LONGEST: f64 = 175.0;
const LINE: usize = 22;

/// Gives nothing if no row has another program as its peer.
pub fn draw(rows: &[Row]) -> Option<String> {
    let is_beside_another =
        |row: &&Row| row.peer.as_ref().is_some_and(|it| !it.0.starts_with("Weir"));
    let rows = Vec::from_iter(rows.iter().filter(is_beside_another));
    let panels = rows.chunk_by(|a, b| (&a.workload, &a.measure) == (&b.workload, &b.measure));
    let panels = Vec::from_iter(panels.enumerate().map(|(place, rows)| panel(place, rows)));
    let width = COLUMNS * PANEL.0 + MARGIN;
    let height = panels.len().div_ceil(COLUMNS) * PANEL.1 + MARGIN;
    (!panels.is_empty()).then(|| {
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">
<title>What Weir and its peers take for the same work. Shorter is better.</title>
<rect width="{width}" height="{height}" rx="6" fill="#ffffff"/>
{}</svg>
"##,
            panels.concat()
        )
    })
}

/// The rows share a workload and a measure, and so Weir's figure.
fn panel(place: usize, rows: &[&Row]) -> String {
    let Row { workload, measure, value, unit, .. } = rows[0];
    let peers =
        rows.iter().flat_map(|row| &row.peer).map(|(name, value)| (&**name, *value, "#9aa4af"));
    let bars = Vec::from_iter([("Weir", *value, "#0b6bcb")].into_iter().chain(peers));
    let most = bars.iter().map(|(_, value, _)| *value).fold(0.0, f64::max);
    let (left, top) = (MARGIN + place % COLUMNS * PANEL.0, MARGIN + place / COLUMNS * PANEL.1);
    let mut svg = format!(
        "<g transform=\"translate({left} {top})\">\n<text y=\"12\" font-weight=\"bold\">{}: {measure}</text>\n",
        workload.replace('`', "")
    );
    for (line, (name, value, colour)) in bars.into_iter().enumerate() {
        let (y, length) = ((line + 1) * LINE, (value / most * LONGEST).max(1.0));
        let (baseline, end) = (y + 12, LABELS as f64 + length + 6.0);
        svg += &format!(
            r#"<text y="{baseline}">{name}</text><rect x="{LABELS}" y="{y}" width="{length:.1}" height="16" fill="{colour}"/><text x="{end:.1}" y="{baseline}">{}</text>
"#,
            unit.show(value)
        );
    }
    svg + "</g>\n"
}
