//! Faults in a configuration, and the places that they point at.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use weir_expr::SyntaxError;

use crate::model::plugin::Fault;
use crate::model::{Address, Document, Printable, Text};

/// Where something is written: by name, such as `rules.overheat.match`, and in its file.
#[derive(Clone)]
pub struct Place {
    pub(super) path: Text,
    pub(super) document: Arc<Document>,
    pub(super) span: Range<usize>,
    /// The item, if this is in one that was set over the files.
    pub(super) set_at: Option<Arc<Address>>,
}

impl Place {
    /// The start of a document.
    pub(super) fn top(document: Document) -> Self {
        Self { path: Text::default(), document: Arc::new(document), span: 0..0, set_at: None }
    }

    /// Whether it was set over MQTT or by a command, and so may do less than a file.
    pub fn is_remote(&self) -> bool {
        self.set_at.is_some()
    }

    /// A fault at this place.
    pub fn error(&self, message: impl fmt::Display) -> ConfigError {
        let separator = if self.path.is_empty() { "" } else { ": " };
        ConfigError {
            message: format!("{}{separator}{message}", self.path),
            place: Some(Box::new(self.clone())),
            lack: None,
            trace: String::new(),
        }
    }

    /// A fault in `text`, which is the value written here.
    pub fn syntax_error(&self, text: &str, error: &SyntaxError) -> ConfigError {
        let written = self.document.text.get(self.span.clone()).unwrap_or_default();
        // Text with escapes is not in the file as it is, and then the whole value is marked.
        let start = written
            .find(text)
            .filter(|_| text.get(error.span.clone()).is_some())
            .map(|offset| self.span.start + offset);
        let span = start
            .map_or(self.span.clone(), |start| start + error.span.start..start + error.span.end);
        Self { span, ..self.clone() }.error(error)
    }

    fn line(&self) -> usize {
        1 + self.document.text.bytes().take(self.span.start).filter(|byte| *byte == b'\n').count()
    }
}

/// Writes `weir.toml:14`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.document.name, self.line())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What is wrong with a configuration, and where.
#[derive(Clone, Debug)]
pub struct ConfigError {
    message: String,
    place: Option<Box<Place>>,
    lack: Option<Box<(&'static str, Text)>>,
    /// The lines that follow it, if a plugin has failed.
    trace: String,
}

impl ConfigError {
    /// A fault that is in no one line.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), place: None, lack: None, trace: String::new() }
    }

    /// The same fault, followed by what a plugin printed as it failed, and its backtrace.
    pub(super) fn traced(self, fault: &Fault) -> Self {
        Self { trace: fault.trace_lines(), ..self }
    }

    /// The same fault, as one that defining this item of a section would mend.
    pub fn for_lack_of(self, section: &'static str, name: &str) -> Self {
        Self { lack: Some(Box::new((section, name.into()))), ..self }
    }

    /// The section and name of the item whose lack this is.
    pub fn lack(&self) -> Option<(&'static str, &Text)> {
        self.lack.as_deref().map(|(section, name)| (*section, name))
    }

    /// The item that it is in, if that was set over the files.
    pub fn address(&self) -> Option<&Address> {
        self.place.as_ref()?.set_at.as_deref()
    }

    /// The same fault, as one that shows only in a mode.
    pub fn in_mode(self, mode: &str) -> Self {
        Self { message: format!("in the mode {mode:?}, {}", self.message), ..self }
    }

    /// The fault as an error, with the line that it is in.
    pub fn as_error(&self) -> String {
        self.render(Level::ERROR)
    }

    /// The fault as a warning, with the line that it is in.
    pub fn as_warning(&self) -> String {
        self.render(Level::WARNING)
    }

    fn render(&self, level: Level) -> String {
        let title = Printable(&self.message).to_string();
        let snippet = self.place.as_deref().map(|Place { document, span, .. }| {
            Snippet::source(&document.text)
                .path(&document.name)
                .annotation(AnnotationKind::Primary.span(span.clone()))
        });
        Renderer::plain().render(&[Group::with_title(level.primary_title(title)).elements(snippet)])
            + &self.trace
    }
}

/// One line, for a log.
impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(&self.message))?;
        self.place.iter().try_for_each(|place| write!(f, " at {place}"))
    }
}

impl std::error::Error for ConfigError {}
