//! A rule's settings and limits.

use weir_sdk::expr::Text;
use weir_sdk::wit::Setup;
use weir_sdk::{Duration, Pattern, SettingError, Settings};

/// Long enough for a tag that sends every 10 s to be missed twice.
const STALE: Duration = Duration::from_secs(30);

/// Added to `distance`, so that exactly that far is within despite rounding.
const ROUNDING: f64 = 1e-9;

/// More tags than this in the cells around one are a heap. At this density each has a dozen neighbours.
const HEAP: usize = 64;

pub struct Plan {
    /// Metres.
    pub reach: f64,
    /// The setting `for`.
    pub lasting: Duration,
    pub stale: Duration,
    pub most_tags: usize,
    pub most_pairs: usize,
    /// No more could be reported at one moment.
    pub most_neighbours: usize,
}

impl Plan {
    pub fn read(setup: &Setup) -> Result<Self, SettingError> {
        let settings = Settings::new(setup, crate::Proximity::SETTINGS)?;
        if let Some(aggregate) = setup.aggregates.first() {
            return Err(SettingError::new(
                "",
                format!("a pair has no aggregate like `{aggregate}`"),
            ));
        }
        let by: Vec<Text> = settings.written("by")?.unwrap_or_default();
        if by.iter().any(|part| part.trim() == "subject") {
            let message = "with `by = \"subject\"` each subject is alone in its key, and never near another: leave `by` out";
            return Err(SettingError::new("", message));
        }
        let distance: f64 = settings.required("distance")?;
        if distance < 0.0 {
            return Err(SettingError::new("distance", "`distance` must be 0 metres or more"));
        }
        let stale = settings.optional("stale")?.unwrap_or(STALE);
        if stale == Duration::ZERO {
            return Err(SettingError::new("stale", "`stale` must be longer than 0s"));
        }
        Ok(Self {
            reach: distance + ROUNDING,
            lasting: settings.optional("for")?.unwrap_or(Duration::ZERO),
            stale,
            most_tags: setup.limits.keys.min(setup.limits.events) as usize,
            most_pairs: setup.limits.keys as usize,
            most_neighbours: setup.limits.reports as usize,
        })
    }

    /// Whether a tag with so many around it may form pairs, while there are so many in all.
    ///
    /// Tags in a heap make pairs by the square of their number. Dropping the oldest alone would have
    /// each position end and begin hundreds of them, and push out the rest of the site. So the last
    /// quarter of the room is not for heaps.
    pub fn has_room(&self, around: usize, pairs: usize) -> bool {
        around <= HEAP || pairs < self.most_pairs - self.most_pairs / 4
    }
}
