use std::path::Path;

use zabra_base::{Batch, BatchKind, DiskId, Epoch, MyId, Roster, WallTime, Zxid};
use zabra_replica::{Chore, DiskEvent, DiskJob, DiskWorker};
use zabra_storage::{MemoryDisk, Options};
use zabra_tree::Tree;
use zabra_zab::{DiskRead, DiskWrite, Input, LinkId, Membership, ReadResult};

/// Without a snapshot, a leader would tell its learner that their histories have diverged.
#[test]
fn an_older_snapshot_is_sent_when_the_newest_proves_damaged() {
    let disk = MemoryDisk::default();
    let (mut worker, _) =
        DiskWorker::open(disk.clone(), Options::new("/log", "/data", MyId(1), DiskId(1))).unwrap();
    let (older, newer) = (Zxid::new(Epoch(1), 1), Zxid::new(Epoch(1), 2));
    let mut tree = Tree::new(Roster::default(), true);
    for (prev, last) in [(Zxid::ZERO, older), (older, newer)] {
        let (kind, payload) = (BatchKind::Membership, Membership::default().encode());
        let batch = Batch { prev, last, committed: prev, time: WallTime(0), kind, payload };
        tree.advance(last);
        worker.run(DiskJob::Write(DiskWrite::Append(batch))).unwrap();
        worker.run(DiskJob::BeginSnapshot(tree.freeze(), Membership::default())).unwrap();
        let Some(Chore::WriteSnapshot(task)) = worker.chores.pop() else { panic!("no snapshot was begun") };
        worker.run(task.run().unwrap()).unwrap();
    }
    let mut image = disk.image();
    let (_, newest) =
        image.iter_mut().rfind(|(path, _)| path.to_string_lossy().contains("snapshot")).unwrap();
    newest[0] ^= 1;
    disk.roll_back(Path::new("/data"), &image);

    let read = DiskRead::Snapshot { zxid: None, offset: 0, max_bytes: 1 << 20 };
    worker.run(DiskJob::Read(LinkId::Accepted(1), read)).unwrap();
    let Some(DiskEvent::Zab(Input::Read(_, result))) = worker.events.pop() else {
        panic!("nothing was read")
    };
    assert!(matches!(&result, ReadResult::Chunk(chunk) if chunk.zxid == older), "{result:?}");
}
