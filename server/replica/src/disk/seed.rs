//! Makes the store of a new ensemble that starts with data from elsewhere.

use std::io;

use zabra_base::{Charter, EnsembleId, Epoch, Epochs, Roster, Server, Zxid};
use zabra_storage::{Disk, Options, Store};
use zabra_tree::Tree;
use zabra_zab::{Membership, Seat};

use super::{DiskWorker, image};

impl<D: Disk> DiskWorker<D> {
    /// Writes `tree` into unused directories, as the start of `epoch` in an ensemble whose only voter
    /// is `server`. A crash leaves them half made, so the caller moves them into place afterwards.
    pub fn seed(
        disk: D,
        options: Options,
        server: Server,
        ensemble: EnsembleId,
        mut tree: Tree,
        epoch: Epoch,
    ) -> io::Result<()> {
        // The first leader sets the roster with an entry, as in any other new ensemble.
        tree.refound(Roster::default(), true);
        tree.advance(Zxid::new(epoch, 1));
        let myid = options.myid;
        let (mut store, opened) = Store::open(disk, options, &mut ()).map_err(io::Error::other)?;
        let alone = Membership([(myid, Seat { disk: opened.disk, server })].into());
        let mut writer = store.begin_import(tree.zxid()).map_err(io::Error::other)?;
        image::write(&alone, tree.freeze(), &mut writer)?;
        store
            .install_import(writer)
            .and_then(|_| store.save_epochs(Epochs { accepted: epoch, current: epoch }))
            .and_then(|()| store.save_charter(&Charter { ensemble, membership: alone.encode() }))
            .map_err(io::Error::other)
    }
}
