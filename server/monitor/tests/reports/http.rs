use std::time::Duration;

use serde_json::json;
use zabra_base::Endpoint;
use zabra_config::AdminServer;
use zabra_monitor::Health;

use crate::support::*;

#[tokio::test]
async fn every_linked_command_answers_under_its_own_name() {
    let scene = Scene::new();
    let (_, index) = get(scene.monitor.admin_router(), "/commands").await;
    let links: Vec<_> = index.split('"').skip(1).step_by(2).collect();
    assert_eq!(links.len(), 28);
    for link in links {
        let (name, (code, json)) =
            (&link["/commands/".len()..], get(scene.monitor.admin_router(), link).await);
        let result: serde_json::Value = serde_json::from_str(&json).unwrap();
        let disabled = ["snapshot", "restore"].contains(&name);
        assert_eq!((code, &result["command"]), (if disabled { 503 } else { 200 }, &json!(name)));
        assert_eq!(result["error"].is_string(), disabled || name == "set_trace_mask", "{json}");
    }
}

#[tokio::test]
async fn json_is_laid_out_as_apaches_is() {
    let expected = r#"{
  "path_to_session_ids" : {
    "/a\"b\\c\n\u001b" : [ 161 ],
    "/e" : [ 161, -1 ]
  },
  "command" : "watches_by_path",
  "error" : null
}"#;
    assert_eq!(get(Scene::new().monitor.admin_router(), "/commands/wchp").await.1, expected);
}

#[tokio::test]
async fn commands_show_the_members_state() {
    let scene = Scene::new();
    for (command, pointer, expected) in [
        ("stat", "/server_stats/last_processed_zxid", json!(ZXID.to_bits())),
        ("stat", "/client_response/min_buffer_size", json!(88)),
        ("stat", "/connections/0/remote_socket_address", json!("127.0.0.1:4000")),
        ("cons", "/connections/0/last_operation", json!("GETD")),
        ("cons", "/secure_connections", json!([])),
        ("conf", "/client_port", json!(3)),
        ("mntr", "/synced_followers", json!(1)),
        ("dump", "/session_id_to_ephemeral_paths", json!({"161": ["/e"]})),
        ("lead", "/leader_ip", json!("b")),
        ("obsr", "/observers/0/sid", json!(3)),
        ("voting_view", "/current_config/1/election_addresses", json!(["a:2"])),
        ("zabstate", "/zab_counter", json!(0x84)),
        ("stmk?traceMask=7", "/tracemask", json!(7)),
        ("gtmk", "/tracemask", json!(7)),
        ("nope", "/error", json!("Unknown command: nope")),
    ] {
        assert_eq!(scene.command(command).await.pointer(pointer), Some(&expected), "{command}");
    }
    scene.set_mode(None);
    assert_eq!(scene.command("ruok").await, json!({"command": "ruok", "error": NOT_SERVING}));
}

#[tokio::test]
async fn the_commands_can_move_to_any_url() {
    let admin = AdminServer {
        command_url: "/:zk/*".into(),
        ..AdminServer::new(Endpoint { host: "h".into(), port: 1 })
    };
    let scene = Scene::configured(|config| config.monitoring.admin = Some(admin));
    for (path, code) in [("/:zk/*/ruok", 200), ("/:zk/*ruok", 404), ("/commands/ruok", 404)] {
        assert_eq!(get(scene.monitor.admin_router(), path).await.0, code, "{path}");
    }
}

#[tokio::test]
async fn metrics_have_apaches_names_also_without_a_quorum() {
    let scene = Scene::new();
    scene.metrics.fsync_time.observe(Duration::from_micros(250), 2);
    scene.metrics.writes.tally().add(AWKWARD.as_bytes(), 7);
    let (_, text) = get(scene.monitor.metrics_router(), "/metrics").await;
    let lines = [
        "# TYPE znode_count gauge",
        "znode_count 6",
        "# TYPE response_bytes counter",
        "response_bytes 208",
        "# TYPE fsynctime summary",
        "fsynctime{quantile=\"0.5\"} 0.25",
        "fsynctime_sum 0.5",
        "fsynctime_count 2",
        "updatelatency{quantile=\"0.99\"} 3",
        "election_time{quantile=\"0.5\"} NaN",
        "write_per_namespace_sum{key=\"a\\\"b\\\\c\\n\u{1b}\"} 7",
        "quota_count_limit_per_namespace{key=\"app\"} 10",
        "zabra_learner_lag{key=\"3\"} 3",
    ];
    assert_has_lines(&text, &lines);
    assert!(!text.contains("quota_bytes_limit"));
    scene.set_mode(None);
    assert_has_lines(
        &get(scene.monitor.metrics_router(), "/metrics").await.1,
        &["zabra_serving 0", "znode_count 6"],
    );
}

#[tokio::test]
async fn both_ports_answer_the_probes() {
    let scene = Scene::new();
    for (health, live, ready) in
        [(Health::Ready, 200, 200), (Health::Unready, 200, 503), (Health::Stuck, 503, 503)]
    {
        scene.member.0.lock().0 = health;
        for router in [scene.monitor.admin_router(), scene.monitor.metrics_router()] {
            assert_eq!(
                (get(router.clone(), "/livez").await.0, get(router, "/readyz").await.0),
                (live, ready)
            );
        }
    }
}
