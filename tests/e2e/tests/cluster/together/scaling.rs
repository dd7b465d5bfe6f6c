//! Changes of the voter count, and edits behind the operator's back.

use std::collections::BTreeSet;

use serde_json::json;
use zabra_e2e::{Ensemble, Writer, check, eventually};

#[tokio::test]
async fn voters_come_and_go_and_nobody_restarts() {
    let zk = Ensemble::create("scale", json!({"voters": {"replicas": 1}})).await;
    let writer = Writer::start(&zk, "zk").await;
    for count in [3, 5, 3, 5] {
        let before = zk.lives().await;
        zk.kubectl(&format!("scale zke/zk --replicas={count}")).await;
        assert_eq!(zk.ready().await.voters as usize, count);
        let after = zk.lives().await;
        assert_eq!(after.len(), count);
        assert!(before.iter().zip(&after).all(|(before, after)| before == after));
    }

    let before = zk.lives().await;
    zk.kubectl("scale zke/zk --replicas=7").await;
    zk.says("Scaling", "waiting for").await;
    zk.kubectl("scale zke/zk --replicas=5").await;
    assert_eq!(zk.ready().await.voters, 5);
    assert_eq!(zk.lives().await, before);

    writer.finish(&zk).await;
    let status = zk
        .until("equal zxids", |it| BTreeSet::from_iter(it.members.iter().map(|it| &it.zxid)).len() == 1)
        .await;
    assert_eq!(
        BTreeSet::from_iter(status.members.iter().map(|member| member.digest.as_ref().unwrap())).len(),
        1
    );
}

#[tokio::test]
async fn hand_edits_are_undone_unless_the_ensemble_is_paused() {
    let zk = Ensemble::create("hand-edit", json!({"voters": {"zones": ["zone-b"]}})).await;
    assert_eq!(zk.ready().await.condition("Spread").unwrap().reason, "MajorityOnOneNode");
    let writer = Writer::start(&zk, "zk").await;
    let lives = zk.lives().await;
    let owned = async || {
        let image = zk.get("statefulset/zk", ".spec.template.spec.containers[0].image").await;
        (image, zk.try_kubectl("get pdb/zk --output=jsonpath={.spec}").await.ok())
    };
    let original = owned().await;

    zk.annotate("paused=true").await;
    zk.says("Paused", "").await;
    zk.kubectl("set image statefulset/zk zabra=zabra:earlier").await;
    zk.kubectl("delete pdb/zk").await;
    // A status for a later spec shows that the operator has looked since.
    zk.patch(json!({"claimsWhenDeleted": "Delete"})).await;
    zk.says("Paused", "").await;
    assert_eq!(owned().await, ("zabra:earlier".into(), None));

    zk.annotate("paused-").await;
    eventually("the edits to be undone", async || check(owned().await, |now| *now == original)).await;
    zk.ready().await;
    assert_eq!(zk.lives().await, lives);
    writer.finish(&zk).await;

    zk.kubectl("delete zke/zk").await;
    eventually("the claims to go", async || {
        check(zk.kubectl("get pvc --output=name").await, String::is_empty)
    })
    .await;
}
