//! The `--data` flag of the commands that read a gateway.

use std::path::PathBuf;

use super::places;
use super::print::Format;

#[derive(clap::Args)]
pub struct DataDir {
    /// The gateway's data folder [default: ./weir-data, or else /var/lib/weir]
    #[arg(
        id = "data",
        long,
        global = true,
        display_order = 100,
        env = "WEIR_DATA",
        default_value_os_t = places::data(),
        hide_default_value = true,
        value_name = "DIR"
    )]
    pub path: PathBuf,
}

/// With `--format`, for the commands that print what they find or do there.
#[derive(clap::Args)]
#[group(skip)]
pub struct Asking {
    #[command(flatten)]
    pub data: DataDir,
    /// How to print
    #[arg(long, global = true, display_order = 101, value_enum, default_value_t = Format::Table)]
    pub format: Format,
}
