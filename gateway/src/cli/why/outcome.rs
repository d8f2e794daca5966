//! What came of a rule's reports, and what keeps a rule from making any whatever comes.

use anyhow::Result;

use super::Inquiry;
use super::answer::Finding;
use crate::cli::counted;
use crate::cli::site::Site;
use crate::config::Listed;
use crate::model::{Alert, Notice, Suppression, Time, Value};
use crate::store::Filter;

pub fn disabled(rule: &Listed) -> Finding {
    if rule.settings.get("enabled") == Some(&Value::Bool(false)) {
        let text = "The rule is disabled: it has `enabled = false`.";
        Finding::new("disabled", text, "Remove that key.")
    } else {
        let text = "The rule is disabled by the site's mode.";
        Finding::new("disabled", text, "Change `mode` under [site], or what that mode sets for it.")
    }
}

/// The alerts of a rule that the history has for the span.
#[derive(Default)]
pub struct Raised {
    pub announced: u64,
    pub suppressed: u64,
    last_announced: Option<Alert>,
    last_suppressed: Option<Alert>,
    /// The newest that has taken further reports in silence.
    counting: Option<Alert>,
    is_off: bool,
}

impl Raised {
    /// When the last one was raised.
    pub fn last(&self) -> Option<Time> {
        self.last_announced.iter().chain(&self.last_suppressed).map(|alert| alert.raised).max()
    }

    pub fn ask(Inquiry { rule, since, tally, .. }: &Inquiry, site: &mut Site) -> Result<Self> {
        let mut raised = Self::default();
        let of_rule = Filter { rule: Some(rule.name.clone()), ..Filter::default() };
        site.each_alert(&Filter { since: Some(*since), ..of_rule.clone() }, |alert| {
            if tally.is_asked(&alert.key) {
                if alert.count > 1 && !alert.suppressed {
                    raised.counting.get_or_insert_with(|| alert.clone());
                }
                let (count, last) = match alert.suppressed {
                    true => (&mut raised.suppressed, &mut raised.last_suppressed),
                    false => (&mut raised.announced, &mut raised.last_announced),
                };
                *count += 1;
                last.get_or_insert(alert);
            }
        })?;
        site.each_alert(&Filter { until: Some(*since), active: true, ..of_rule }, |alert| {
            if tally.is_asked(&alert.key) && alert.count > 1 && tally.reports > 0 {
                raised.counting.get_or_insert(alert);
            }
        })?;
        let off = Filter { rule: Some(Notice::OFF.into()), active: true, ..Filter::default() };
        let name = format!("rules.{}", rule.name);
        site.each_alert(&off, |alert| raised.is_off |= alert.key.to_string() == name)?;
        Ok(raised)
    }
}

impl Inquiry<'_> {
    /// That it is kept from being heard, or that it fired.
    pub fn outcomes(&self, raised: &Raised, site: &Site) -> Vec<Finding> {
        let is_shadow = self.rule.outputs.shadow;
        let suppressed = raised.last_suppressed.as_ref().filter(|_| !is_shadow);
        let mut heard = [
            raised.counting.as_ref().map(|alert| only_counted(alert, site)),
            self.fired(raised, site).filter(|_| !is_shadow),
            suppressed.map(|alert| was_suppressed(alert, raised.suppressed, site)),
        ];
        let time = |alert: &Option<Alert>| alert.as_ref().map(|alert| alert.raised);
        if time(&raised.last_suppressed) > time(&raised.last_announced) {
            heard.rotate_right(1);
        }
        let off = (self.ending.is_off || raised.is_off).then(|| {
            Finding::new(
                "switched_off",
                "The rule is switched off, since its plugin keeps failing.",
                "`weir alerts list --rule weir.plugin` shows the faults. Mend the plugin, or raise \
                 the limit that it meets; the rule starts again when the configuration changes.",
            )
        });
        let shadow = is_shadow.then(|| {
            let reports = counted(self.tally.reports, "report");
            let text = format!("The rule is a shadow, so nothing is published of its {reports}.");
            Finding::new("shadow", text, "Remove `shadow = true` once the trial is over.")
        });
        [off, shadow].into_iter().chain(heard).chain([self.unscheduled(site)]).flatten().collect()
    }

    fn fired(&self, raised: &Raised, site: &Site) -> Option<Finding> {
        if let Some(Alert { id, raised: last, .. }) = &raised.last_announced {
            let (alerts, last) = (counted(raised.announced, "alert"), site.time(*last));
            let text = format!("It did fire: it raised {alerts}, the last at {last}.");
            let advice = format!("`weir alerts explain {id}` shows what led to that one.");
            return Some(Finding::new("fired", text, advice));
        }
        let outputs = &self.rule.outputs;
        let last = self.tally.last_report.filter(|_| raised.suppressed == 0)?;
        let (reports, last) = (counted(self.tally.reports, "report"), site.time(last));
        let advice = match (&outputs.alert, &outputs.emit) {
            (Some(_), _) if raised.counting.is_some() => return None,
            (Some(_), _) => {
                format!("`weir alerts list --rule {}` shows its alerts.", self.rule.name)
            }
            (None, Some(kind)) if !outputs.publish => {
                format!(
                    "Its `{kind}` events are for other rules only, as it has `publish = false`."
                )
            }
            (None, _) => {
                "It has no `alert`; `weir events list` shows the events that it made.".into()
            }
        };
        Some(Finding::new(
            "fired",
            format!("It did fire: it made {reports}, the last at {last}."),
            advice,
        ))
    }

    fn unscheduled(&self, site: &Site) -> Option<Finding> {
        let last = site.local(self.tally.last_unscheduled?).strftime("%a %F %T").to_string();
        let table = crate::config::plain_table(&self.rule.text).unwrap_or_default();
        let during = Value::from(table).member("rules").member(&self.rule.name).member("during");
        let reports = counted(self.tally.unscheduled.count, "report");
        Some(Finding::new(
            "schedule",
            format!(
                "It matched, but outside its schedule `during = {}`, which dropped {reports}, the \
                 last on {last}.",
                serde_json::json!(during)
            ),
            format!(
                "Widen `during`, or check `timezone` under [site]: the schedule is read in {}.",
                site.timezone_name
            ),
        ))
    }
}

fn only_counted(Alert { id, raised, count, .. }: &Alert, site: &Site) -> Finding {
    Finding::new(
        "counted",
        format!(
            "It did fire, but the alert {id} was active from {}, so it only counted {}.",
            site.time(*raised),
            counted(count - 1, "further report")
        ),
        "A key has one active alert at a time. To hear of each, let it clear sooner (`clear`, \
         `expire`), or give the rule a finer `by`.",
    )
}

fn was_suppressed(alert: &Alert, count: u64, site: &Site) -> Finding {
    let why = alert.handling.suppression.as_ref();
    let advice = match why {
        Some(Suppression::Hold) => "It is announced only if it outlasts its `hold`; shorten that.",
        Some(Suppression::Unless(_)) => {
            "It is announced if it outlasts that alert; see its `unless`."
        }
        Some(Suppression::Silence(_)) => "`weir status` lists the silences in force.",
        Some(Suppression::Shadow) | None => "`weir alerts list` shows it.",
    };
    let text = format!(
        "It raised {} that nobody was told of. The last, {} at {}, was suppressed{}.",
        counted(count, "alert"),
        alert.id,
        site.time(alert.raised),
        why.map(|why| format!(" {why}")).unwrap_or_default()
    );
    Finding::new("suppressed", text, advice)
}
