//! `weir alerts explain`

mod captions;
mod export;
mod graph;
mod rules;
mod tree;

use std::io::{self, Write};

use self::captions::Captions;
use self::graph::Graph;
use super::Form;
use crate::cli::print;
use crate::cli::site::Site;
use crate::store::{Case, RawMessage};

pub fn print(out: &mut impl Write, case: &Case, form: Form, site: &Site) -> io::Result<()> {
    match form {
        Form::Table => tree::draw(out, case, &Captions::new(case, site)),
        Form::Json => print::json(out, &export::object(case)),
        Form::Csv => print::csv(out, export::rows(case)),
        Form::Dot => Graph::of(case, &Captions::new(case, site)).dot(out),
        Form::Mermaid => Graph::of(case, &Captions::new(case, site)).mermaid(out),
    }
}

/// A payload in a form that can be printed.
enum Payload<'a> {
    Text(&'a str),
    Hex(String),
}

impl<'a> Payload<'a> {
    /// The payload of a message, and how many of its bytes that leaves out.
    fn of(message: &'a RawMessage) -> (Self, u64) {
        let bytes = &message.payload;
        let text = match str::from_utf8(bytes) {
            // It was cut in the middle of a character.
            Err(error) if error.error_len().is_none() && message.omitted > 0 => {
                str::from_utf8(&bytes[..error.valid_up_to()])
            }
            text => text,
        };
        match text {
            Ok(text) => (Self::Text(text), message.omitted + (bytes.len() - text.len()) as u64),
            Err(_) => (Self::Hex(format!("{bytes:x}")), message.omitted),
        }
    }
}
