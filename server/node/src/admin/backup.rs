//! Streams a frozen tree.

use std::{
    io::{self, Write},
    thread,
    time::Duration,
};

use tokio::{runtime::Handle, sync::mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;
use zabra_api::admin::BackupChunk;
use zabra_base::Zxid;
use zabra_tree::Frozen;

const CHUNK_BYTES: usize = 256 << 10;
const QUEUED_CHUNKS: usize = 4;

/// A frozen tree holds on to memory, so a caller that stops reading is given up.
const STALL_LIMIT: Duration = Duration::from_secs(120);

pub type Chunks = ReceiverStream<Result<BackupChunk, Status>>;

pub fn stream(tree: Frozen) -> Chunks {
    let (queue, chunks) = mpsc::channel(QUEUED_CHUNKS);
    let mut sink = Sink { zxid: tree.zxid(), queue, runtime: Handle::current() };
    thread::spawn(move || {
        if let Err(error) = tree.write_to(&mut sink).and_then(|()| sink.send(&[], true)) {
            tracing::warn!(%error, "a backup was not completed");
        }
    });
    ReceiverStream::new(chunks)
}

struct Sink {
    zxid: Zxid,
    queue: mpsc::Sender<Result<BackupChunk, Status>>,
    runtime: Handle,
}

impl Sink {
    fn send(&self, data: &[u8], is_last: bool) -> io::Result<()> {
        let (queue, chunk) = (
            self.queue.clone(),
            BackupChunk { zxid: self.zxid.to_bits(), data: data.to_vec().into(), is_last },
        );
        // As a task it is cancelled if the member stops meanwhile.
        let sending = self.runtime.spawn(async move { queue.send_timeout(Ok(chunk), STALL_LIMIT).await });
        futures::executor::block_on(sending)?.map_err(|_| io::Error::other("the caller has stopped reading"))
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(CHUNK_BYTES);
        self.send(&bytes[..taken], false).map(|()| taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
