//! `weir password`

use std::io::{self, IsTerminal, Read, Write};
use std::num::NonZeroU32;

use anyhow::Context;

use super::{tell, wrong_call};
use crate::mqtt::{hash_password, random_password};

/// What OWASP asks of PBKDF2-HMAC-SHA512, for a password that a person chose.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(210_000).expect("it is not zero");
/// A random password cannot be guessed at any speed, so its device need not wait at each restart.
const FEW_ITERATIONS: NonZeroU32 = NonZeroU32::new(1_000).expect("it is not zero");
/// The most that MQTT can carry.
const MAX_PASSWORD: usize = u16::MAX as usize;

#[derive(clap::Args)]
#[command(
    after_help = "It asks for the password, or reads it from standard input, and prints the \
                        value of a password_hash in [broker.users.NAME]."
)]
pub struct Args {
    /// Make up a strong password, and print it on the line before its hash. Best for devices
    #[arg(long)]
    generate: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let out = &mut io::stdout();
    if args.generate {
        let password = random_password()?;
        let hash = hash_password(password.as_bytes(), FEW_ITERATIONS)?;
        return Ok(writeln!(out, "{password}\n{hash}")?);
    }
    let password = if io::stdin().is_terminal() { ask()? } else { read()? };
    if password.is_empty() || password.len() > MAX_PASSWORD || password.contains(['\r', '\n']) {
        return Err(wrong_call("a password is one line, of 1 to 65,535 bytes"));
    }
    if password.chars().count() < 8 {
        tell("warning: so short a password is soon guessed; --generate makes a strong one");
    }
    Ok(writeln!(out, "{}", hash_password(password.as_bytes(), ITERATIONS)?)?)
}

fn ask() -> anyhow::Result<String> {
    let password = rpassword::prompt_password("Password: ")?;
    anyhow::ensure!(rpassword::prompt_password("Again: ")? == password, "the two differ");
    Ok(password)
}

fn read() -> anyhow::Result<String> {
    let mut text = String::new();
    let mut input = io::stdin().take(2 * MAX_PASSWORD as u64);
    input.read_to_string(&mut text).context("cannot read the password")?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
