//! Messages about a name that is not known.

/// A hint such as ` (did you mean "within"?)`, or nothing if no known name is close.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let name = name.to_lowercase();
    let tolerance = (name.chars().count() / 3).clamp(1, 3);
    known
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, nearest)| format!(" (did you mean {nearest:?}?)"))
        .unwrap_or_default()
}

/// Says that `name` is no known `what`, with the nearest name or else the first few known ones.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 24;
    let known: Vec<&str> = known.into_iter().collect();
    let mut hint = did_you_mean(name, known.iter().copied());
    if hint.is_empty() && (1..=LISTED).contains(&known.len()) {
        hint = format!(" (known: {})", known.join(", "));
    }
    format!("unknown {what} {name:?}{hint}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_gets_the_nearest_name_and_a_stranger_gets_the_list() {
        let known = ["where", "within"];
        assert_eq!(
            unknown("key", "whithin", known),
            r#"unknown key "whithin" (did you mean "within"?)"#
        );
        assert_eq!(
            unknown("key", "colour", known),
            r#"unknown key "colour" (known: where, within)"#
        );
    }
}
