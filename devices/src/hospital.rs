//! A surgical floor, with a morning's comings and goings pressed into a few seconds.

use std::time::Duration;

use crate::{Reader, Site, Walk};

const WIRED: Duration = Duration::from_millis(20);
const CROWDED_WIFI: Duration = Duration::from_millis(1500);

/// Patient 8 goes from an operating room to recovery, whose reader reports first. Later patient 7
/// is wheeled into the wrong room, and then into the right one.
pub const FLOOR: Site = Site {
    configuration: include_str!("hospital.toml"),
    name: "hospital",
    readers: &[
        Reader { name: "ward-door", zone: "ward", delay: WIRED },
        Reader { name: "pre-op-door", zone: "pre-op", delay: WIRED },
        Reader { name: "or1-door", zone: "or1", delay: WIRED },
        Reader { name: "or2-door", zone: "or2", delay: CROWDED_WIFI },
        Reader { name: "recovery-door", zone: "recovery", delay: WIRED },
    ],
    walks: &[
        Walk {
            subject: "patient-8",
            tag: "E280117000000210",
            stops: &[(200, "pre-op"), (1400, "or2"), (2400, "recovery")],
        },
        Walk {
            subject: "patient-7",
            tag: "E28011700000020F",
            stops: &[(800, "ward"), (4200, "pre-op"), (5600, "or1"), (10_200, "or2")],
        },
        Walk {
            subject: "nurse-2",
            tag: "E2801170000003A1",
            stops: &[(4800, "or1"), (9600, "or2"), (10_600, "ward")],
        },
    ],
};

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn the_wired_reader_overtakes_the_one_on_wifi() {
        let reads = FLOOR.reads(Timestamp::UNIX_EPOCH);
        let of_patient: Vec<_> = reads.iter().filter(|read| read.subject == "patient-8").collect();
        let zones: Vec<_> = of_patient.iter().map(|read| read.zone).collect();
        assert_eq!(zones, ["pre-op", "recovery", "or2"]);
        assert_eq!(of_patient[2].topic, "hospital/rfid/or2-door");
        assert!(of_patient[2].payload.contains(r#""seen":"1970-01-01T00:00:01.400Z""#));
    }

    #[test]
    fn the_configuration_knows_every_reader_and_tag() {
        for Reader { name, zone, .. } in FLOOR.readers {
            assert!(FLOOR.configuration.contains(&format!("{name} = {{ zone = {zone:?} }}")));
        }
        for Walk { subject, tag, .. } in FLOOR.walks {
            assert!(FLOOR.configuration.contains(&format!("{subject} = {{ tags = [{tag:?}]")));
        }
    }
}
