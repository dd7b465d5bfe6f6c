//! Carries signals to one member, over a connection that is remade whenever it fails.

use std::{io, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::{
    sync::{mpsc, watch},
    time::{sleep, timeout},
};
use tokio_stream::wrappers::ReceiverStream;
use zabra_api::peer::Signal;
use zabra_base::{MyId, Server};

use super::{Dialler, book::Whereabouts, dial::Connected};

const QUEUE: usize = 256;

/// A sender with nothing to send for this long ends.
const IDLE: Duration = Duration::from_secs(600);

pub fn spawn_sender(dialler: Arc<Dialler>, to: MyId) -> mpsc::Sender<Signal> {
    let (queue, signals) = mpsc::channel(QUEUE);
    tokio::spawn(Sender { news: dialler.book.watch(to), dialler, to, signals }.run());
    queue
}

struct Sender {
    dialler: Arc<Dialler>,
    to: MyId,
    signals: mpsc::Receiver<Signal>,
    news: watch::Receiver<Whereabouts>,
}

impl Sender {
    async fn run(mut self) {
        let mut last_error = None;
        while let Ok(Some(first)) = timeout(IDLE, self.signals.recv()).await {
            match self.connect().await {
                Ok(connected) => {
                    last_error = None;
                    self.carry(connected, first).await;
                }
                Err(error) => {
                    let error = error.to_string();
                    if last_error.as_ref() != Some(&error) {
                        tracing::warn!(peer = %self.to, error, "cannot reach a member");
                    }
                    last_error = Some(error);
                    // What has piled up is out of date, and ZAB repeats whatever still matters.
                    while self.signals.try_recv().is_ok() {}
                    let _ = timeout(self.dialler.election_timeout / 10, self.news.changed()).await;
                }
            }
        }
    }

    /// Starts over as soon as the member turns out to be elsewhere.
    async fn connect(&mut self) -> io::Result<Connected> {
        loop {
            let tried = self.news.borrow_and_update().ip_address;
            tokio::select! {
                biased;
                outcome = self.dialler.connect(self.to, Server::election_endpoint) => return outcome,
                _ = self.news.wait_for(|known| known.ip_address != tried).map(drop) => {}
            }
        }
    }

    /// Returns when the connection fails, or the member has restarted or moved.
    async fn carry(&mut self, Connected { mut client, incarnation }: Connected, first: Signal) {
        let (stream, outgoing) = mpsc::channel(QUEUE);
        let _ = stream.try_send(first);
        let forward = async {
            while let Ok(Some(signal)) = timeout(IDLE, self.signals.recv()).await {
                let _ = stream.try_send(signal);
            }
        };
        // TCP backs off for minutes in a partition. A new connection works as soon as that heals.
        let (mut prober, dialler, to) = (client.clone(), &self.dialler, self.to);
        let probe = async {
            let interval = dialler.election_timeout;
            while let Ok(Ok(_)) = timeout(interval * 2, prober.greet(dialler.greeting(to))).await {
                sleep(interval).await;
            }
        };
        let ip_address = self.news.borrow().ip_address;
        let has_moved =
            |known: &Whereabouts| known.incarnation != Some(incarnation) || known.ip_address != ip_address;
        tokio::select! {
            _ = client.signals(ReceiverStream::new(outgoing)) => {}
            _ = forward => {}
            _ = probe => {}
            _ = self.news.wait_for(has_moved).map(drop) => {}
        }
    }
}
