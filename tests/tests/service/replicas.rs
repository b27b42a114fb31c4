//! Two replicas on one PostgreSQL, while either they or it die.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use mcp_probe_tests::{run, wait_until};

use crate::team::{Team, by, client, id, release, with_dependency};

const PUSHERS: usize = 6;
const KILLS: usize = 8;

#[test]
#[ignore = "needs PostgreSQL"]
fn every_acknowledged_receipt_survives_repeated_kills_once_and_unchanged() {
    mcp_probe_tests::cut_network!();
    let mut team = Team::on_postgres();
    // Started together, so that both try to migrate.
    let mut replicas = thread::scope(|scope| {
        [0, 1]
            .map(|_| scope.spawn(|| team.serve(&["--rate-limit", "0"])))
            .map(|s| s.join().unwrap())
    });
    let urls = Mutex::new(replicas.each_ref().map(|replica| replica.url.clone()));
    let template = with_dependency(release("a@1.0.0", 0), "pkg:npm/zod@4.0.0");
    let (acknowledged, is_done) = (Mutex::new(Vec::new()), AtomicBool::new(false));

    // Two pushers share each run of receipts, so the same one races through both replicas.
    let push = |pusher: usize| {
        let client = client();
        for number in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
            let mut statement = template.clone();
            statement["predicate"]["server"] = format!("s{}-{number}", pusher / 2).into();
            let line = by("ci", &statement);
            for attempt in (pusher..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let url = format!("{}/v1/receipts", urls.lock().unwrap()[attempt % 2]);
                if let Ok(response) = client.post(url).body(line.clone()).send() {
                    acknowledged.lock().unwrap().push((line, response.status().as_u16()));
                    break;
                }
            }
        }
    };
    thread::scope(|scope| {
        let _stop = StopOnDrop(&is_done);
        for pusher in 0..PUSHERS {
            scope.spawn(move || push(pusher));
        }
        for kill in 0..=KILLS {
            let target = acknowledged.lock().unwrap().len() + 30;
            wait_until("more receipts are stored", || acknowledged.lock().unwrap().len() >= target);
            if kill < KILLS {
                replicas[kill % 2].signal(rustix::process::Signal::KILL);
                replicas[kill % 2] = team.serve(&["--rate-limit", "0"]);
                urls.lock().unwrap()[kill % 2].clone_from(&replicas[kill % 2].url);
            }
        }
    });
    let postgres = team.postgres.as_mut().unwrap();
    postgres.crash();
    postgres.resume();

    let listed = replicas[0].ids("dependency=zod");
    let acknowledged = acknowledged.into_inner().unwrap();
    for (line, status) in &acknowledged {
        assert!([200, 201].contains(status), "{status}");
        let id = id(line);
        assert_eq!(
            replicas[1].get(&format!("/v1/receipts/{id}")).is(200).text,
            format!("{line}\n")
        );
        assert_eq!(listed.iter().filter(|listed| **listed == id).count(), 1);
        assert!(
            acknowledged.iter().filter(|other| other.1 == 201 && other.0 == *line).count() <= 1
        );
    }
}

/// Ends the pushers even when the test fails.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn with_the_database_down_it_answers_503_and_then_recovers() {
    mcp_probe_tests::cut_network!();
    let mut team = Team::on_postgres();
    let service = team.serve(&[]);
    let lines = [by("ci", &release("a@2.0.0", 0)), by("ci", &release("a@1.0.0", 1))];
    service.post(&lines[1]).is(201);

    team.postgres.as_mut().unwrap().crash();
    thread::scope(|scope| {
        let one = format!("/v1/receipts/{}", id(&lines[1]));
        for path in ["/healthz", "/v1/receipts", &one, "/", "/v1/badge?purl=a"].map(String::from) {
            let service = &service;
            scope.spawn(move || service.get(&path).is(503));
        }
        assert!(service.post(&lines[0]).is(503).headers.contains_key("retry-after"));
    });
    service.get("/metrics").is(200).says(r#"status="503""#);

    team.postgres.as_mut().unwrap().resume();
    wait_until("it is healthy", || service.get("/healthz").status == 200);
    service.post(&lines[0]).is(201);
    assert_eq!(service.ids(""), lines.map(|line| id(&line)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_from_a_newer_release_is_refused() {
    mcp_probe_tests::cut_network!();
    let team = Team::on_postgres();
    drop(team.serve(&[]));
    team.postgres.as_ref().unwrap().execute(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) \
         VALUES (999, 'later', true, '', 0)",
    );
    run(&mut team.serve_command(&["--listen", "127.0.0.1:0"])).exits(2).says("newer mcp-probe");
}
