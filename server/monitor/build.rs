//! Scripts expect a build time in the version line. `SOURCE_DATE_EPOCH` makes it reproducible.

use std::{env, error::Error, time::UNIX_EPOCH};

fn main() -> Result<(), Box<dyn Error>> {
    let seconds = match env::var("SOURCE_DATE_EPOCH") {
        Ok(seconds) => seconds.parse()?,
        Err(_) => UNIX_EPOCH.elapsed()?.as_secs(),
    };
    println!("cargo::rerun-if-env-changed=SOURCE_DATE_EPOCH");
    println!("cargo::rustc-env=ZABRA_BUILD_TIME={seconds}");
    Ok(())
}
