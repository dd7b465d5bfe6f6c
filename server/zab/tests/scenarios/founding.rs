use zabra_base::MyId;
use zabra_zab::{Phase, Problem};

use crate::{
    cluster::{Cluster, roster},
    machine::Disk,
};

#[test]
fn founding_waits_for_every_listed_voter() {
    let mut cluster = Cluster::listing(&roster(&[1, 2, 3], &[]));
    cluster.start(&[1, 2]);
    cluster.run_for(5000);
    assert_eq!(cluster.status(1).phase, Phase::Blank);
    cluster.start(&[3]);
    assert_eq!(cluster.leaders(), [3]);
}

#[test]
fn founding_resumes_after_a_crash_halfway() {
    let mut cluster = Cluster::listing(&roster(&[1, 2, 3], &[]));
    cluster[2].stall_at = |_| true;
    cluster[3].stall_at = |_| true;
    cluster.start(&[1, 2, 3]);
    let ensemble = cluster.status(1).ensemble;
    cluster.crash(&[1, 2, 3]);
    cluster.start(&[1, 2, 3]);
    cluster.run_for(200);
    assert_eq!(cluster.leaders().len(), 1);
    assert!(ensemble.is_some() && (1..=3).all(|id| cluster.status(id).ensemble == ensemble));
}

#[test]
fn an_emptied_majority_neither_founds_nor_elects() {
    let mut cluster = Cluster::of(3);
    cluster.submit(3, "a");
    cluster.crash(&[1, 2]);
    (cluster[1].disk, cluster[2].disk) = (Disk::empty(11), Disk::empty(12));
    cluster.run_for(1200);
    cluster.start(&[1, 2]);
    cluster.run_for(5000);
    assert!(cluster.leaders().is_empty());
    assert_eq!(cluster.status(1).ensemble, None);
}

#[test]
fn a_disk_from_another_ensemble_is_refused_and_kept() {
    let mut other = Cluster::listing(&roster(&[1], &[]));
    other[1].settings.seed = 99;
    other.start(&[1]);
    other.submit(1, "theirs");

    let mut cluster = Cluster::of(3);
    cluster.crash(&[1]);
    cluster[1].disk.charter.as_mut().unwrap().ensemble = other.status(1).ensemble.unwrap();
    cluster[1].disk.log = other[1].disk.log.clone();
    cluster.start(&[1]);
    cluster.submit(3, "ours");
    cluster.run_for(1000);
    assert!(matches!(cluster.status(1).problem, Some(Problem::ForeignEnsemble { peer: MyId(3), .. })));
    assert_eq!(cluster[1].disk.log, other[1].disk.log);
}
