//! The results: as rows, as a table and a chart, and in the docs.

mod chart;
mod row;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub use self::row::{Row, Target, Unit, grouped, table};
use crate::bench::{folder, in_repository};

const CHART: &str = "performance.svg";

/// The latest rows of each benchmark. Those of shortened runs are kept apart from the standard ones.
pub struct Results(PathBuf);

impl Results {
    pub fn open(is_standard: bool) -> Result<Self> {
        folder(if is_standard { "results" } else { "results/shortened" }).map(Self)
    }

    pub fn keep(&self, name: &str, rows: &[Row]) -> Result<()> {
        Ok(fs::write(self.0.join(format!("{name}.json")), serde_json::to_vec_pretty(rows)?)?)
    }

    pub fn rows(&self, name: &str) -> Result<Vec<Row>> {
        let kept = fs::read(self.0.join(format!("{name}.json")));
        Ok(serde_json::from_slice(&kept.with_context(|| format!("{name} has not been run"))?)?)
    }

    /// Draws the chart beside the results, if the rows have anything for it.
    pub fn draw(&self, rows: &[Row]) -> Result<()> {
        if let Some(chart) = chart::draw(rows) {
            fs::write(self.0.join(CHART), chart)?;
            eprintln!("the chart is {}", self.0.join(CHART).display());
        }
        Ok(())
    }
}

/// Puts a table between `<!-- MARK -->` and `<!-- /MARK -->` on a page of the docs, and its chart beside that.
pub fn publish(name: &str, mark: &str, rows: &[Row]) -> Result<()> {
    let path = in_repository(name);
    let page = fs::read_to_string(&path)?;
    let (open, close) = (format!("<!-- {mark} -->\n"), format!("<!-- /{mark} -->"));
    let around =
        page.split_once(&open).and_then(|(above, it)| Some((above, it.split_once(&close)?.1)));
    let (above, below) =
        around.with_context(|| format!("{name} lacks the lines {} and {close}", open.trim()))?;
    fs::write(&path, format!("{above}{open}\n{}\n{close}{below}", table(rows)))?;
    if let Some(chart) = chart::draw(rows) {
        fs::write(path.with_file_name(CHART), chart)?;
    }
    Ok(())
}
