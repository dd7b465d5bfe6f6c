use serde_json::json;

use crate::support::{Cluster, eventually, write_certificates, zabra};

#[test]
fn members_are_added_demoted_promoted_and_removed() {
    let mut cluster = Cluster::started(3, "");
    cluster.run("create /kept yes").ok();
    let first_version = cluster.run("admin status 1 --json").json()["rosterVersion"].clone();
    let add = format!("admin add '{}' --json", cluster.line(4));
    cluster.run(&format!("{add} --wait 1")).fails(1, "The votes have not followed");
    cluster.run(&add).fails(1, "in the roster already");
    cluster.configure(4, 4, "");
    cluster.start(4);
    cluster.await_voters(4);
    assert_eq!(cluster.run_on(4, "get /kept").ok(), "yes\n");

    cluster.run(&format!("admin remove 4 --if-version {first_version}")).fails(1, "the roster has changed");
    assert_eq!(cluster.run("admin demote 2 --json").json()["voters"], json!([1, 3, 4]));
    assert_eq!(cluster.run("admin promote 2 --json").json()["voters"], json!([1, 2, 3, 4]));
    cluster.run("admin hand-over 4").ok();
    assert_eq!(cluster.run("admin remove 4 --json").json()["voters"], json!([1, 2, 3]));
    cluster.run("admin remove 9").fails(1, "not in the roster");
    let clients = [1, 2, 3].map(|myid| cluster.client(myid)).join(",");
    eventually("the client addresses", || {
        cluster.run("config -c").out.ends_with(&format!(" {clients}\n")).then_some(())
    });
}

#[test]
fn the_only_voter_keeps_its_vote_and_its_data() {
    let mut cluster = Cluster::started(1, "");
    cluster.run("admin demote 1").fails(1, "the only voter");
    cluster.kill(1);
    zabra(format!("admin discard --yes {}", cluster.zoo_cfg(1))).fails(1, "no other voter");
}

#[test]
fn mutual_tls_comes_from_flags_or_from_zoo_cfg() {
    let mut cluster = Cluster::configured(3, "");
    write_certificates(&cluster);
    let (ca, cert) = (cluster.path("ca.pem"), cluster.path("member.pem"));
    let tls =
        format!("sslQuorum=true\nssl.quorum.keyStore.location={cert}\nssl.quorum.trustStore.location={ca}");
    (1..=3).for_each(|myid| cluster.configure(myid, 3, &tls));
    cluster.start_all(3);
    let member = cluster.quorum(2);
    assert_eq!(
        zabra(format!("admin hand-over 1 --member {member} --peer-ca {ca} --peer-cert {cert}")).ok(),
        "Member 1 leads.\n"
    );
    zabra(format!("admin status --member {member}")).fails(5, "does it use TLS?");
    cluster.await_voters(3);
    // Without a certificate, the client ports still tell this much.
    assert_eq!(zabra(format!("status --json --server {}", cluster.client(3))).json()[0]["role"], "leader");
}

#[test]
fn recovery_takes_the_best_survivor_and_only_when_told_to() {
    let mut cluster = Cluster::started(5, "");
    cluster.run("admin recover --accept-data-loss").fails(1, "nothing to recover");
    cluster.run("admin hand-over 3").ok();
    cluster.kill(2);
    eventually("a write", || (cluster.run("create /late yes").code == 0).then_some(()));
    [3, 4, 5].into_iter().for_each(|myid| cluster.kill(myid));
    cluster.start(2);

    let plan = eventually("the plan", || {
        Some(cluster.run_on(2, "admin recover")).filter(|ran| ran.err.contains("best survivor"))
    });
    plan.fails(1, "is member 1").fails(1, "missing voters (3, 4, 5)").fails(1, "nothing was changed");
    assert_eq!(cluster.run("admin status 1 --json").json()["role"], "looking");
    assert_eq!(cluster.run_on(2, "admin recover --accept-data-loss --json").json()["leader"], 1);
    assert_eq!(cluster.run("get /late").ok(), "yes\n");

    for myid in [2, 3] {
        cluster.wipe(myid);
        cluster.start(myid);
        cluster.run(&format!("admin add '{}'", cluster.line(myid))).ok();
    }
    cluster.await_voters(3);
    assert_eq!(cluster.run_on(3, "get /late").ok(), "yes\n");
}

#[test]
fn a_discarded_member_has_a_new_disk_and_fills_from_the_leader() {
    let mut cluster = Cluster::started(3, "");
    cluster.run_on(3, "create /kept yes").ok();
    let disk = cluster.run("admin status 3 --json").json()["disk"].clone();
    let discard = format!("admin discard {}", cluster.zoo_cfg(3));
    zabra(format!("{discard} --yes")).fails(1, "another process is using");
    cluster.kill(3);
    zabra(&discard).fails(1, "add --yes");
    zabra(format!("{discard} --yes")).ok();
    cluster.start(3);
    cluster.await_voters(3);
    assert_ne!(cluster.run("admin status 3 --json").json()["disk"], disk);
    assert_eq!(cluster.run_on(3, "get /kept").ok(), "yes\n");
}
