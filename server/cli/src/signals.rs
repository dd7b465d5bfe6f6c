use std::{io, thread};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};

/// Catches SIGTERM and SIGINT from its creation on.
pub struct Termination(Signals);

impl Termination {
    pub fn catch() -> io::Result<Self> {
        Signals::new([SIGTERM, SIGINT]).map(Self)
    }

    /// Calls `stop` at the first signal, and ends the process at the second.
    pub fn on_signal(mut self, stop: impl FnOnce() + Send + 'static) {
        thread::spawn(move || {
            let mut signals = self.0.forever();
            signals.next();
            stop();
            signals.next();
            std::process::exit(1);
        });
    }
}
