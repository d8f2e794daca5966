"""docs/weir.schema.json and `weir check` agree."""

import json
import re
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path

import pytest
import tomli_w
from jsonschema import Draft7Validator

from config_schema import (
    DEFINITIONS,
    FILE,
    SCHEMA,
    VALIDATOR,
    Node,
    Spot,
    described_keys,
    fits,
    own_keys,
    shared_keys,
    spots,
)
from rig import ROOT, weir

type Check = Callable[[Node], str]

SAMPLES: dict[str, Node] = tomllib.loads(Path(__file__).with_name("every_key.toml").read_text())
STRANGER = "qqqqqqqq"
# No key takes this: it has the wrong type, or is a template that does not parse.
POISON = [[["{"]]]
# Where an error lists no names, each word that the code of the configuration quotes is tried.
WORDS = {
    word
    for path in (ROOT / "gateway/src/config").rglob("*.rs")
    for word in re.findall(r'"([a-z][a-z0-9_]*)"', path.read_text().split("mod tests {")[0])
    if path.name != "tests.rs"
}

WRONG = [
    "[rule.a]",
    'mqtt = { url = "mqtt://localhost", password = "x" }',
    'mqtt = { url = "mqtt://localhost", version = "6" }',
    'upstream.url = "mqtt://localhost"',
    'gateway.name = "a/b"',
    "gateway.max_rate = 0",
    'stability.window = "5"',
    'stability.window = "-5s"',
    'stability = { mode = "adaptive", confidence = 1 }',
    'storage.max_size = "1 parsec"',
    'broker.users.a.password_hash = "hunter2"',
    "zones.a.circle = { x = 0, y = 0 }",
    "zones.a.polygon = [[0, 0], [1, 1]]",
    "devices.a.position = { x = 1 }",
    'sources.a = { profile = "tasmota", each = "reads" }',
    'sources.a = { decoder = "senml", topic = "a", rebirth = true }',
    'sources.a = { topic = "a", type = "a", qos = 2 }',
    'filters.a.every = "1s"',
    'filters.a = { plugin = "deadband", delta = 0 }',
    'rules.a = { emit = "b" }',
    'rules."a#" = { match = "a", emit = "b" }',
    'rules.a = { match = "a", emit = "b", whithin = "1m" }',
    'rules.a = { match = "a", emit = "b", over = "1m" }',
    'rules.a = { plugin = "window", match = "a", over = "1m", emit = "b" }',
    'rules.a = { match = "a", alert.escalate.repeat = "1m" }',
    'routes.a.on = "*"',
    'routes.a = { on = [], topic = "a" }',
    'routes.a = { on = "*", topic = "a", url = "http://localhost" }',
    'tests = [{ name = "a", events = [{ at = 0, type = "a" }] }]',
]


@pytest.fixture(scope="module")
def check(tmp_path_factory: pytest.TempPathFactory) -> Check:
    """Gives what `weir check` has against a configuration, which is empty if it passes."""
    folder = tmp_path_factory.mktemp("check")
    (folder / "secret").write_text("secret")
    shutil.copy(ROOT / "plugins/dist/throttle.wasm", folder)
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run([*make.split(), *files], cwd=folder, check=True, capture_output=True)

    def check(config: Node) -> str:
        (folder / "weir.toml").write_text(tomli_w.dumps(config))
        ran = weir("check", "weir.toml", cwd=folder)
        assert ran.returncode in (0, 2), ran.stderr
        return ran.stderr if ran.returncode else ""

    return check


def configurations() -> dict[str, str]:
    """The text of each that the project shows to its users, by where it stands."""
    patterns = [
        "examples/**/*.toml",
        "devices/profiles/*.toml",
        "plugins/examples/*/weir.toml",
        "packaging/weir.toml",
    ]
    found: dict[str, str] = {}
    for pattern in patterns:
        files = {str(path): path.read_text() for path in ROOT.glob(pattern)}
        assert files, pattern
        found |= files
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        blocks = re.findall(r"^```toml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        found |= {f"{page}, block {number}": text for number, text in enumerate(blocks, 1)}
    assert any("README.md, block" in place for place in found)
    return found


def listed(error: str) -> set[str] | None:
    """The names that an error offers in place of the stranger."""
    found = re.search(
        rf'"{STRANGER}"(?: \(known: (.*?)\)|; there are ([\w, ]+?)(?: at |$))', error, re.M
    )
    return set((found[1] or found[2]).split(", ")) if found else None


def keys_taken(check: Check, table: Spot, words: set[str]) -> set[str]:
    def is_taken(word: str) -> bool:
        error = check(table.replaced(table.value | {word: POISON}))
        return f'unknown key "{word}"' not in error and f'"{word}" cannot stand' not in error

    return set(filter(is_taken, words))


def spot_at(sample: str, path: str) -> Spot:
    return next(spot for spot in spots(SAMPLES[sample]) if str(spot) == path)


def test_it_is_draft_7_and_describes_every_key() -> None:
    Draft7Validator.check_schema(SCHEMA)
    for key, node in described_keys():
        assert node.get("description"), key
        assert "default" not in node or fits(node, node["default"]), key
        # An editor would show no description, or crash: see the schema's $comment.
        assert "$ref" not in node, key
        for part in node.get("allOf", []):
            assert own_keys(DEFINITIONS[part["$ref"].rsplit("/", 1)[1]]), key


def test_every_example_and_every_block_of_the_manual_is_valid() -> None:
    faults = [
        f"{place}: {error.json_path}: {error.message}"
        for place, text in configurations().items()
        # JSON has no dates, so editors give them to a schema as text.
        for error in VALIDATOR.iter_errors(json.loads(json.dumps(tomllib.loads(text), default=str)))
    ]
    assert not faults


def test_taplo_follows_the_schema_line(tmp_path: Path) -> None:
    def taplo(*texts: str) -> subprocess.CompletedProcess[str]:
        files = [tmp_path / f"{number}.toml" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(f"#:schema {FILE}\n{text}")
        command = ["taplo", "check", "--no-auto-config", *map(str, files)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    good = taplo(*configurations().values())
    assert good.returncode == 0, good.stderr
    bad = taplo('[rules.a]\nmatch = "a -> b"\nwhithin = "1m"')
    assert bad.returncode != 0
    assert "'whithin' was unexpected" in bad.stderr


@pytest.mark.parametrize("text", WRONG)
def test_both_refuse(check: Check, text: str) -> None:
    assert check(tomllib.loads(text))
    assert not VALIDATOR.is_valid(tomllib.loads(text))


def test_the_samples_use_every_key() -> None:
    used = {id(node) for it in SAMPLES.values() for spot in spots(it) for node in spot.nodes}
    assert [key for key, node in described_keys() if id(node) not in used] == []


@pytest.mark.parametrize("name", SAMPLES)
def test_both_take_the_sample(check: Check, name: str) -> None:
    VALIDATOR.validate(SAMPLES[name])
    assert check(SAMPLES[name]) == ""


@pytest.mark.parametrize("name", SAMPLES)
def test_tables_have_the_keys_and_enums_the_values_that_the_binary_lists(
    check: Check, name: str
) -> None:
    for spot in spots(SAMPLES[name]):
        closed = [node for node in spot.nodes if node.get("additionalProperties") is False]
        if isinstance(spot.value, dict) and closed:
            [node] = closed
            known = listed(check(spot.replaced(spot.value | {STRANGER: 1})))
            if known is None:
                assert any(node is DEFINITIONS[it] for it in TOO_LONG), f"{spot} lists no keys"
            else:
                # A plugin lists only its own settings.
                assert known == (own_keys(node) or shared_keys(node)), str(spot)
        elif isinstance(spot.value, str):
            is_open = spot.path[-1] in ("plugin", "decoder")
            values = [set(node["enum"]) for node in spot.nodes if "enum" in node and not is_open]
            error = check(spot.replaced(STRANGER))
            is_choice = values or "unknown value" in error
            assert not is_choice or values == [listed(error)], f"{spot}: {error}"


TOO_LONG = {
    "writtenSource": ("source", "sources.probes"),
    "profiledSource": ("profile", "sources.radio"),
    "mapping": ("mappings", "sources.meters.mappings.0"),
}


@pytest.mark.parametrize("name", TOO_LONG)
def test_tables_that_are_too_long_to_list_have_the_keys_that_the_binary_takes(
    check: Check, name: str
) -> None:
    keys = shared_keys(DEFINITIONS[name])
    # These two would make it another kind of source.
    others = {"decoder", "profile"} - keys if name != "mapping" else set()
    assert keys_taken(check, spot_at(*TOO_LONG[name]), (WORDS | keys) - others) == keys


def test_every_key_of_a_source_is_described_and_stands_beside_a_decoder_if_it_may(
    check: Check,
) -> None:
    parts = ["sourceKeys", "mappingKeys", "eventKeys"]
    described = {key for part in parts for key in own_keys(DEFINITIONS[part])}
    assert described == shared_keys(DEFINITIONS["writtenSource"]) | {"decoder", "profile"}
    decoded = DEFINITIONS["decodedSource"]
    allowed = {key for key in described if fits(decoded["propertyNames"], key)}
    assert keys_taken(check, spot_at("senml", "sources.probes"), described) == allowed
    for choice in decoded["allOf"]:
        decoder = DEFINITIONS[choice["if"]["properties"]["decoder"]["const"]]
        assert shared_keys(decoder) == allowed | own_keys(decoded)


@pytest.mark.parametrize(
    ("section", "name", "base"),
    [
        # No plugin is started for what is disabled, so only the gateway's keys are read.
        ("rules", "ruleKeys", {"enabled": False}),
        ("filters", "filterKeys", {"enabled": False, "plugin": "throttle"}),
        ("zones", "zone", {}),
        ("devices", "device", {}),
        ("subjects", "subject", {}),
    ],
)
def test_open_tables_describe_the_keys_that_the_gateway_reads(
    check: Check, section: str, name: str, base: Node
) -> None:
    keys = own_keys(DEFINITIONS[name])
    others = {section: {"a": base | dict.fromkeys(WORDS - keys, POISON)}}
    assert check(others) == ""
    assert VALIDATOR.is_valid(others)
    unread = {key for key in keys if not check({section: {"a": base | {key: POISON}}})}
    assert unread == ({"kind"} if name == "zone" else set())


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("plugins/dist/*.wasm")))
def test_a_standard_plugin_has_its_settings_beside_the_keys_of_its_kind(name: str) -> None:
    plugin = json.loads(weir("plugin", "inspect", name, "--format", "json").stdout)
    assert own_keys(DEFINITIONS[name]) == {setting["name"] for setting in plugin["settings"]}
    table = DEFINITIONS[
        {"pattern": "ruleKeys", "filter": "filterKeys", "decoder": "sourceKeys"}[plugin["kind"]]
    ]
    assert {"$ref": f"#/definitions/{name}"} in table["anyOf"]
    key = "decoder" if plugin["kind"] == "decoder" else "plugin"
    assert name in table["properties"][key]["anyOf"][0]["enum"]
    assert plugin["kind"] == "decoder" or shared_keys(DEFINITIONS[name]) == own_keys(table)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_schema_refuses_no_value_and_no_omission_that_the_binary_takes(
    check: Check, name: str
) -> None:
    too_strict = []
    for spot in spots(SAMPLES[name]):
        values: list[object] = [True, 0, 7, 0.5, "word", [], {}, [spot.value]] if spot.path else []
        if isinstance(spot.value, list):
            values += spot.value[:1]
        if isinstance(spot.value, dict):
            values += [{k: v for k, v in spot.value.items() if k != gone} for gone in spot.value]
        for value in values:
            if all(fits(node, value) for node in spot.nodes):
                continue
            config = spot.replaced(value)
            if not check(config) and not VALIDATOR.is_valid(config):
                too_strict.append(f"{spot} = {value!r}")
    assert not too_strict
