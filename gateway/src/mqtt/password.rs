//! Passwords and their hashes, in the form that `mosquitto_passwd` writes.

use std::num::NonZeroU32;

use anyhow::anyhow;
use aws_lc_rs::{pbkdf2, rand};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// The only length of salt that Mosquitto 2.0 reads.
const SALT: usize = 12;

/// `$7$ITERATIONS$SALT$KEY`, with a new salt.
pub fn hash_password(password: &[u8], iterations: NonZeroU32) -> anyhow::Result<String> {
    let salt = random::<SALT>()?;
    let key = BASE64_STANDARD.encode(derive(password, &salt, iterations));
    Ok(format!("$7${iterations}${}${key}", BASE64_STANDARD.encode(salt)))
}

/// 128 random bits, as 32 characters that any device's settings can hold.
pub fn random_password() -> anyhow::Result<String> {
    Ok(format!("{:032x}", u128::from_le_bytes(random()?)))
}

pub(super) fn derive(password: &[u8], salt: &[u8], iterations: NonZeroU32) -> [u8; 64] {
    let mut key = [0; 64];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA512, iterations, salt, password, &mut key);
    key
}

fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    rand::fill(&mut bytes).map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(bytes)
}
