//! A route's way to a server. No error shows the line of a URL or a header, where people put keys.

use std::path::{Path, PathBuf};

use ureq::http::{HeaderName, HeaderValue, Method, Uri};
use ureq::tls::{Certificate, PemItem, parse_pem};
use weir_expr::Template;

use super::{fixed_start, sample, text_template};
use crate::config::{Checked, ConfigError, Entry, Item, Place, Table, read};
use crate::model::{Duration, Text};

pub(super) const KEYS: &[&str] = &["url", "method", "headers", "secret_file", "ca_file", "timeout"];

/// The name by which a webhook's templates read its `secret_file`.
pub const SECRET: &str = "secret";

/// A service that is well answers within a second or two, even over a mobile link.
const TIMEOUT: Duration = Duration::from_secs(10);
/// The headers that say where a request goes and where it ends.
const FRAMING: &[&str] = &["host", "content-length", "transfer-encoding", "connection", "expect"];

/// `url`, and the keys that go with it.
pub struct Webhook {
    /// The URL, whose scheme, host and port are written out.
    pub url: Template,
    /// One that has a body.
    pub method: Method,
    /// Headers beside those that every request has, or in their place.
    pub headers: Vec<(HeaderName, Template)>,
    /// How long one try may take in all.
    pub timeout: std::time::Duration,
    secret_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
}

/// Without its URL and headers.
impl std::fmt::Debug for Webhook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Webhook").field("method", &self.method).finish_non_exhaustive()
    }
}

impl Webhook {
    pub(super) fn read(table: &mut Table) -> Checked<Self> {
        const METHODS: &[(&str, &Method)] =
            &[("POST", &Method::POST), ("PUT", &Method::PUT), ("PATCH", &Method::PATCH)];
        let (url, is_https) = table.require("url", |item| url(item).map_err(ConfigError::new))?;
        let headers = table.take("headers").map(Item::into_table).transpose();
        let headers = headers.map_err(ConfigError::new)?.into_iter().flat_map(|it| it.entries);
        let timeout = table.read("timeout", |item| {
            let allowed = Duration::from_micros(1_000)..=Duration::from_secs(600);
            let span = Some(item.duration()?).filter(|span| allowed.contains(span));
            span.ok_or_else(|| item.mismatch("a duration from 1ms to 10m"))
        })?;
        let method = table.read("method", |method| method.choice(METHODS).cloned())?;
        Ok(Self {
            url,
            method: method.unwrap_or(Method::POST),
            headers: headers.map(header).collect::<Checked<_>>()?,
            timeout: std::time::Duration::from_secs_f64(timeout.unwrap_or(TIMEOUT).secs()),
            secret_file: table.read("secret_file", path)?,
            ca_file: table.read("ca_file", |item| match is_https {
                true => path(item),
                false => Err(item.place.error("it is of use only with an https:// URL")),
            })?,
        })
    }

    /// Refuses a secret that nothing sends, and a `{secret}` that nothing fills.
    pub(super) fn check_use_of_secret(
        &self,
        payload: Option<&Template>,
        place: &Place,
    ) -> Checked<()> {
        let templates = self.headers.iter().map(|(_, value)| value).chain([&self.url]);
        match (templates.chain(payload).any(reads_secret), self.secret_file.is_some()) {
            (true, false) => Err(place.error("{secret} needs a \"secret_file\"")),
            (false, true) => Err(place.error(
                "nothing uses the secret_file; write {secret} where it goes, as in \
                 headers = { Authorization = \"Bearer {secret}\" }",
            )),
            _ => Ok(()),
        }
    }

    /// What its `secret_file` holds now.
    pub fn secret(&self) -> Result<Option<Text>, String> {
        let Some(path) = &self.secret_file else { return Ok(None) };
        match text_of(path)?.trim() {
            line if line.is_empty() || line.contains(char::is_control) => {
                Err(format!("{} must hold the secret as one line", path.display()))
            }
            line => Ok(Some(line.into())),
        }
    }

    /// The certificates that its `ca_file` holds now. Without that file there are none.
    pub fn authorities(&self) -> Result<Vec<Certificate<'static>>, String> {
        let Some(path) = &self.ca_file else { return Ok(Vec::new()) };
        let text = text_of(path)?;
        let certificates = parse_pem(text.as_bytes()).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        });
        let certificates = Some(certificates.collect::<Vec<_>>()).filter(|all| !all.is_empty());
        certificates.ok_or_else(|| format!("{} holds no certificate in PEM", path.display()))
    }
}

/// The URL, and whether it is one of HTTPS.
fn url(item: &Item) -> Checked<(Template, bool)> {
    let template = text_template(item)?;
    let (start, is_whole) = fixed_start(&template);
    let (scheme, rest) = start.split_once("://").unwrap_or_default();
    let end = rest.find(['/', '?']);
    let server = &rest[..end.unwrap_or(rest.len())];
    let is_sound = |uri: Uri| {
        let has_port = server.contains(':') && !server.ends_with(']');
        uri.host().is_some_and(|host| !host.is_empty()) && has_port == uri.port_u16().is_some()
    };
    Err(item.place.error(match scheme.to_ascii_lowercase().as_str() {
        _ if server.contains('@') => {
            "a login does not go in the URL; send an Authorization header, with a secret_file"
        }
        "http" | "https" if end.is_none() && !is_whole => {
            "the host and port must be written out, and a template can stand only after their /"
        }
        scheme @ ("http" | "https") if sample(&template, "x").parse().is_ok_and(is_sound) => {
            return Ok((template, scheme == "https"));
        }
        _ => "expected a URL such as https://pager.lan/hook, with %20 for a space",
    }))
}

fn header(Entry { name, item, .. }: Entry) -> Checked<(HeaderName, Template)> {
    let value = text_template(&item).map_err(ConfigError::new)?;
    let is_text = |text: String| text.is_ascii() && HeaderValue::try_from(text).is_ok();
    let fault = match name.parse::<HeaderName>() {
        Err(_) => "the name of a header has only letters, digits and -",
        Ok(name) if FRAMING.contains(&name.as_str()) => "the gateway sets this header itself",
        Ok(_) if !is_text(sample(&value, "x")) => "a header is one line of ASCII",
        Ok(name) if name == "authorization" && !reads_secret(&value) => {
            "the configuration is stored and shown, so put the key in a secret_file, and write \
             {secret} here"
        }
        Ok(name) => return Ok((name, value)),
    };
    Err(ConfigError::new(item.place.error(fault)))
}

fn reads_secret(template: &Template) -> bool {
    template.expressions().iter().flat_map(|expr| expr.reads()).any(|read| read.name == SECRET)
}

fn path(item: &Item) -> Checked<PathBuf> {
    let folder = Path::new(&item.place.document.name).parent().unwrap_or(Path::new(""));
    Ok(folder.join(item.text()?))
}

/// A file as an editor saved it.
fn text_of(path: &Path) -> Result<String, String> {
    if path.is_dir() {
        return Err(format!("{} is a folder", path.display()));
    }
    let documents = read(path).map_err(|error| error.to_string())?;
    Ok(documents.into_iter().map(|document| document.text).collect())
}
