//! The `--data` flag of the commands that run a gateway or read one.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct DataDir {
    /// The gateway's data folder
    #[arg(
        id = "data",
        long,
        global = true,
        display_order = 100,
        env = "WEIR_DATA",
        default_value = "./weir-data",
        value_name = "DIR"
    )]
    pub path: PathBuf,
}
