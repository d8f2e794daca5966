//! Which zone a position is in, and which shapes are refused.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_expr::Frame;

use super::*;
use crate::config::Config;
use crate::model::Document;

fn parse(text: &str) -> Checked<std::sync::Arc<SiteModel>> {
    Ok(Config::parse(&[Document { name: "site.toml".into(), text: text.into() }])?.site)
}

fn xy(x: impl Into<f64>, y: impl Into<f64>) -> Position {
    Position { frame: Frame::Planar, x: x.into(), y: y.into(), z: None }
}

fn geo(lat: impl Into<f64>, lon: impl Into<f64>) -> Position {
    Position { frame: Frame::Geographic, ..xy(lon, lat) }
}

fn zones<const N: usize>(text: &str, positions: [Position; N]) -> [String; N] {
    let site = parse(text).unwrap();
    positions.map(|position| site.zone_at(&position).map_or("-".into(), Text::to_string))
}

#[test]
fn the_innermost_zone_has_the_most_ancestors_then_the_least_area_then_the_first_name() {
    let site = "
        zones.floor.polygon = [[0, 0], [20, 0], [20, 10], [0, 10]]
        zones.mat.circle = { x = 8, y = 5, radius = 1 }
        zones.ward = { parent = 'floor', polygon = [[0, 0], [8, 0], [8, 6], [0, 6]] }
        zones.a.polygon = [[10.1, 0], [10.4, 0], [10.4, 1], [10.1, 1]]
        zones.b.polygon = [[10.4, 0], [10.7, 0], [10.7, 1], [10.4, 1]]";
    let positions = [xy(8, 5), xy(9, 5), xy(10.4, 0.5), xy(20, 10), xy(20.001, 10), geo(5, 5)];
    assert_eq!(zones(site, positions), ["ward", "mat", "a", "floor", "-", "-"]);
}

#[test]
fn a_polygon_may_be_closed_or_not_wind_either_way_and_be_concave() {
    for points in [
        "[0, 0], [4, 0], [4, 4], [2, 2], [0, 4]",
        "[0, 4], [2, 2], [2, 2], [4, 4], [4, 0], [2, 0], [0, 0], [0, 4]",
        "{x = 0, y = 0}, [4, 0], {x = 4, y = 4}, [2, 2], [0, 4], [0, 0]",
    ] {
        let positions =
            [xy(1, 2), xy(2, 3), xy(2, 2), xy(-1, 2), xy(-1, 4), xy(1, 4), xy(1e300, 1)];
        let found = zones(&format!("zones.m.polygon = [{points}]"), positions);
        assert_eq!(found, ["m", "-", "m", "-", "-", "-", "-"], "{points}");
    }
}

#[test]
fn a_point_on_a_slanted_edge_counts_despite_rounding() {
    for origin in [0.0, 5_000_000.0] {
        let site =
            format!("zones.z.polygon = [[{0}, 0], [{1}, 0], [{1}, 7]]", origin, origin + 3.0);
        for step in (0..=100).map(f64::from) {
            let (x, y) = (origin + 0.03 * step, 0.07 * step);
            assert_eq!(zones(&site, [xy(x, y), xy(x, y + 0.0001)]), ["z", "-"], "{x} {y}");
        }
    }
}

const ISLAND: &str = "zones.island.polygon = [
    {lat = 60, lon = 179}, {lat = 60, lon = -179}, {lat = 61, lon = -179}, {lat = 61, lon = 179}]
";

#[test]
fn geographic_shapes_reach_across_the_date_line_and_the_pole() {
    let site = format!(
        "{ISLAND}
        zones.buoy.circle = {{ lat = 60.5, lon = -180, radius = 1000 }}
        zones.pole.circle = {{ lat = 89.999, lon = 0, radius = 500 }}"
    );
    let positions = [geo(60.5, 179.5), geo(60, -179), geo(60.5, 0), geo(60.5, 178.9)];
    assert_eq!(zones(&site, positions), ["island", "island", "-", "-"]);
    // A kilometre is 0.0183° of longitude here, and 0.0090° of latitude.
    let positions = [geo(60.5, 179.982), geo(60.5, -179.981), geo(60.5091, 180), geo(89.998, 180)];
    assert_eq!(zones(&site, positions), ["buoy", "island", "island", "pole"]);
}

#[test]
fn the_distance_to_a_zone_is_in_metres_to_its_edge() {
    let site = parse(&format!(
        "{ISLAND}
        zones.room.polygon = [[0, 0], [8, 0], [8, 6], [0, 6]]
        zones.well.circle = {{ x = 0, y = 0, radius = 2 }}
        zones.wing = {{}}"
    ))
    .unwrap();
    let metres = |position, zone| site.distance_to_zone(&position, zone).map(f64::round);
    assert_eq!(metres(xy(4, 3), "room"), Some(0.0));
    assert_eq!(metres(xy(4, -3), "room"), Some(3.0));
    assert_eq!(metres(xy(11, 10), "room"), Some(5.0));
    assert_eq!(metres(Position { z: Some(9.0), ..xy(3, 4) }, "well"), Some(3.0));
    assert_eq!(metres(geo(59.99, 180), "island"), Some(1112.0));
    assert_eq!(metres(geo(60.5, -178.99), "island"), Some(548.0));
    assert_eq!([metres(geo(0, 0), "room"), metres(xy(0, 0), "wing")], [None, None]);
}

#[test]
fn a_device_with_no_zone_is_in_the_one_that_holds_its_position() {
    let site = parse(
        "zones.room.polygon = [[0, 0], [8, 0], [8, 6], [0, 6]]
        devices.probe.position = { x = 1, y = 1 }
        devices.door = { zone = 'hall', position = { x = 1, y = 1 } }",
    )
    .unwrap();
    for (device, zone) in [("probe", "room"), ("door", "hall")] {
        assert_eq!(site.device(device).unwrap().zone.as_deref(), Some(zone));
        assert_eq!(site.attribute(Section::Devices, device, "zone"), zone.into());
    }
}

#[test]
fn a_shape_that_cannot_be_meant_is_refused_by_name_and_line() {
    let pole = "{lat = 80, lon = 0}, {lat = 81, lon = 120}, {lat = 80, lon = -120}";
    for (keys, reason) in [
        ("polygon = [[0, 0], [4, 4], [4, 0], [0, 4]]", "its points 1 and 3 meet"),
        ("polygon = [[0, 0], [2, 2], [4, 4], [4, 0], [2, 2], [0, 4]]", "crosses itself"),
        ("polygon = [[0, 0], [4, 0], [6, 0], [4, 0], [4, 4]]", "crosses itself"),
        ("polygon = [[0, 0], [0.1, 0.3], [0.2, 0.6], [0.7, 2.1]]", "no area"),
        ("polygon = [[0, 0], [1, 1], [0, 0]]", "no area"),
        ("polygon = []", "empty"),
        ("polygon = [0, 0, 4, 0, 4, 4]", "a point is [x, y]"),
        ("polygon = [[0, 0], [1e300, 0], [4, 4]]", "expected metres from"),
        ("polygon = [[0, 0], [4, 0], {lat = 4, lon = 4}]", "but the first point is planar"),
        (&format!("polygon = [{pole}]"), "round a pole"),
        ("circle = {x = 0, lon = 0, radius = 1}", "mixed coordinates"),
        ("circle = {lat = 91, lon = 0, radius = 1}", "degrees from -90 to 90"),
        ("circle = {x = 0, y = 0, radius = 0}", "above 0"),
        ("circle = {x = 0, y = 0, raduis = 1}", "did you mean \"radius\""),
        ("circle = {x = 0, y = 0, radius = 1}\npolygon = [[0, 0], [4, 0], [4, 4]]", "one shape"),
        ("parent = 'lab'", "lab is in lab"),
    ] {
        let error = parse(&format!("[zones.lab]\n{keys}")).unwrap_err().to_string();
        assert!(error.starts_with("zones.lab.") && error.ends_with("site.toml:2"), "{error}");
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn what_lies_in_a_zone_has_its_kind_of_coordinates() {
    let site = |line: &str| parse(&format!("{ISLAND}zones.house.parent = 'island'\n{line}"));
    for line in [
        "zones.room = { parent = 'house', circle = { x = 0, y = 0, radius = 1 } }",
        "devices.probe = { zone = 'house', position = { x = 0, y = 0 } }",
    ] {
        let error = site(line).unwrap_err().to_string();
        assert!(error.contains("the zone \"island\" around it is geographic"), "{error}");
    }
    assert!(site("zones.room.circle = { x = 0, y = 0, radius = 1 }").is_ok());
}

#[test]
fn a_polygon_has_at_most_ten_thousand_points() {
    let ring = |count: u32| {
        let angles = (0..count).map(|step| f64::from(step) / f64::from(count) * 6.2);
        let points: Vec<_> = angles.map(|angle| [50.0 * angle.cos(), 50.0 * angle.sin()]).collect();
        format!("zones.park.polygon = {points:?}")
    };
    assert_eq!(zones(&ring(10_000), [xy(0, 49.9), xy(36, 36)]), ["park", "-"]);
    assert!(parse(&ring(10_001)).unwrap_err().to_string().contains("the limit is 10000"));
}

/// A zone on a grid of whole numbers, on which a twin can be exact.
#[derive(Debug)]
struct Drawn {
    nested: bool,
    corner: (i32, i32),
    /// A right triangle with these sides, or else a circle whose radius is the first.
    sides: (i32, i32),
    round: bool,
}

impl Drawn {
    fn any() -> impl Strategy<Value = Self> {
        (any::<[bool; 2]>(), (-20..20, -20..20), (1..15, 1..15))
            .prop_map(|([nested, round], corner, sides)| Self { nested, corner, sides, round })
    }

    fn toml(&self, name: usize) -> String {
        let Self { corner: (x, y), sides: (width, height), .. } = *self;
        let shape = match self.round {
            true => format!("circle = {{ x = {x}, y = {y}, radius = {width} }}"),
            false => format!("polygon = {:?}", [[x, y], [x + width, y], [x, y + height]]),
        };
        format!("[zones.{name:02}]\n{shape}\n{}\n", if self.nested { "parent = 'all'" } else { "" })
    }

    /// Its area, if it holds the point.
    fn area_around(&self, (x, y): (i32, i32)) -> Option<f64> {
        let (x, y, (width, height)) = (x - self.corner.0, y - self.corner.1, self.sides);
        match self.round {
            true => (x * x + y * y <= width * width)
                .then_some(std::f64::consts::PI * f64::from(width * width)),
            false => (x >= 0 && y >= 0 && x * height + y * width <= width * height)
                .then_some(f64::from(width * height) / 2.0),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_index_finds_what_trying_each_zone_in_turn_does(
        drawn in prop::collection::vec(Drawn::any(), 0..60),
        points in prop::collection::vec((-30..30, -30..30), 200),
    ) {
        let text: String = drawn.iter().enumerate().map(|(name, zone)| zone.toml(name)).collect();
        let site = parse(&text).unwrap();
        for point in points {
            let holding = drawn.iter().enumerate().filter_map(|(name, zone)| {
                Some((!zone.nested, zone.area_around(point)?.to_bits(), format!("{name:02}")))
            });
            let found = site.zone_at(&xy(point.0, point.1)).map(Text::to_string);
            prop_assert_eq!(found, holding.min().map(|(.., name)| name));
        }
    }

    #[test]
    fn the_index_misses_no_part_of_a_circle_on_the_earth(
        (lat, lon, radius) in (-90.0..90.0, -180.0..180.0, 1e5..1.2e7),
        points in prop::collection::vec((-90.0..90.0, -180.0..180.0), 500),
    ) {
        let circle = format!("zones.z.circle = {{ lat = {lat}, lon = {lon}, radius = {radius} }}");
        let site = parse(&circle).unwrap();
        for point in points.into_iter().map(|(lat, lon)| geo(lat, lon)) {
            let inside = geo(lat, lon).distance(&point).unwrap() <= radius;
            prop_assert_eq!(site.zone_at(&point).is_some(), inside);
        }
    }
}

fn warnings(text: &str) -> Vec<String> {
    let config = Config::parse(&[Document { name: "site.toml".into(), text: text.into() }]);
    config.unwrap().warnings.iter().map(ToString::to_string).collect()
}

#[test]
fn an_undeclared_zone_is_warned_of_once_if_it_is_a_parent_or_nearly_a_declared_one() {
    let site = "zones.home = {}
        zones.cold = { parent = 'hmoe', adjacent = ['garden', 'room-2', 'Home'] }
        zones.room-1.parent = 'campus'
        devices = { a.zone = 'clod', b.zone = 'clod', c.zone = 'room-12', d.zone = 'cold' }";
    assert_eq!(
        warnings(site),
        [
            r#"zones.cold.parent: the zone "hmoe" is not declared (did you mean "home"?) at site.toml:2"#,
            r#"zones.room-1.parent: the zone "campus" is not declared at site.toml:3"#,
            r#"zones.cold.adjacent: the zone "Home" is not declared (did you mean "home"?) at site.toml:2"#,
            r#"devices.a.zone: the zone "clod" is not declared (did you mean "cold"?) at site.toml:4"#,
        ]
    );
}

#[test]
fn a_large_site_has_its_one_slip_found_and_a_flood_of_them_cut_short() {
    let site = |word: &str| -> String {
        let zones = (0..5_000).map(|n| format!("zones.room-{n} = {{}}\n"));
        let devices = (0..50_000).map(|n| format!("devices.d{n}.zone = '{word}-{n}'\n"));
        zones.chain(devices).chain(["devices.last.zone = 'rom-77'".to_owned()]).collect()
    };
    let one = warnings(&site("room"));
    assert!(matches!(&one[..], [slip] if slip.contains("mean \"room-77\"")), "{one:?}");
    assert_eq!(warnings(&site("rooom"))[20..], ["more zones than these 20 are not declared"]);
}

#[test]
fn a_tag_that_is_written_in_lower_case_hex_is_found_as_profiles_spell_it() {
    let site =
        parse("subjects.a.tags = ['30ff', 'badge', 'ab']\nsubjects.b.tags = ['AB']").unwrap();
    let owners = ["30FF", "BADGE", "AB"].map(|tag| site.owner(tag).map(Text::as_str));
    assert_eq!(owners, [Some("a"), None, Some("b")]);
}
