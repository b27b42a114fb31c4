//! What a receipt does not bind is told, and an ordinary server is told nothing. Nothing is started.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod place;

use std::fs;

use mcp_probe_package::{Error, Options};
use mcp_probe_receipt::{Binding, PrivateKey, Sha256, Subject};
use place::Place;

const PYTHON: &str = "app/.venv/bin/python app/s.py";
const SITE: &str = "app/.venv/lib/python3.11/site-packages";

fn project() -> Place {
    Place::with(&[
        ("app/package.json", "{}"),
        ("app/s.js", "require('./lib/a')"),
        ("app/lib/a.js", ""),
        ("app/s.py", "from inner import a"),
        ("app/inner/a.py", ""),
        ("app/.venv/pyvenv.cfg", "include-system-site-packages = false"),
        ("app/.venv/bin/python", "\x7fELF"),
        ("shared/u.js", ""),
        ("shared/u.py", ""),
    ])
}

impl Place {
    fn attest(&self, line: &str, exclude: &[&str]) -> Result<String, Error> {
        let exclude = exclude.iter().map(ToString::to_string).collect();
        let (launch, options) = (self.launch(line)?, Options { exclude, ..Options::default() });
        let subject = self.packages().prepare(&launch, &options)?.subject;
        Ok(lines(&launch.not_bound(&subject)))
    }

    fn not_bound(&self, line: &str) -> String {
        let launch = self.launch(line).unwrap();
        let subject = match launch.is_from_registry() {
            true => Subject::new("any", Sha256::of(""), launch.binding()),
            false => self.identify_launch(&launch).unwrap(),
        };
        lines(&launch.not_bound(&subject))
    }

    #[track_caller]
    fn tells(&self, line: &str, text: &str) {
        let told = self.not_bound(line);
        assert!(told.contains(text), "{line}: expected {text:?} in {told:?}");
    }
}

fn lines(phrases: &[impl ToString]) -> String {
    Vec::from_iter(phrases.iter().map(ToString::to_string)).join("\n")
}

#[test]
fn an_ordinary_server_is_told_nothing() {
    let place = project();
    place.write(
        "app/lib/a.js",
        "// require('../../shared/u.js')\nrequire('../package.json'); get('/', '/tmp');\n\
         for (const f of all) require(path.join(__dirname, 'tools', f));\n\
         const bundled = { '../../shared/u.js'() {} }; const token = process.env.TOKEN;",
    );
    place.write("app/test/unused.js", "require('../../shared/u.js')");
    place.write(
        "app/inner/a.py",
        "ROOT = Path(__file__).resolve().parent.parent\nsys.path.insert(0, str(ROOT / 'src'))\n\
         sys.path.append(os.path.dirname(os.path.abspath(__file__)))",
    );
    place.write(&format!("{SITE}/__editable___app_finder.py"), "MAPPING = {'a': '{}/app/inner'}");
    place.write("app/plain.sh", "#!/bin/sh\nwhile read -r line; do echo \"$line\"; done");
    for data in [".env", ".env.local", ".git/hooks/a.sh", "__pycache__/a.pyc", "logs/a.log"] {
        place.write(&format!("app/{data}"), "");
    }
    place.write("bin/server-1.2", "\x7fELF");
    place.write("bin/server", "-> server-1.2");
    for line in [
        "node app/s.js app/lib/a.js --language python --verbose",
        PYTHON,
        "app/plain.sh",
        "bin/server stdio",
        "npx -y notes shared",
        "docker run -i --rm -e A -p 80:80 --network=none --security-opt no-new-privileges notes",
    ] {
        assert_eq!(place.not_bound(line), "", "{line}");
    }
    assert_eq!(place.attest("app/plain.sh", &["logs"]).unwrap(), "");
}

#[test]
fn what_node_loads_from_outside_the_tree_is_told() {
    let (named, computed) = ("../shared/u.js, which lib/a.js", "what lib/a.js loads by a path");
    for (code, told) in [
        ("require(\"../../shared/u\")", named),
        ("import{a}from'../../shared/u.js'", named),
        ("await import('file://{}/shared/u.js')", named),
        ("require(path.join(__dirname, '..', '..', 'shared', 'u.js'))", named),
        ("require(__dirname + '/../../shared/u.js')", named),
        ("fork(`${__dirname}/../../shared/u.js`)", named),
        ("require(process.env.PLUGIN)", computed),
        ("const plugin = join(os.homedir(), 'a');\nimport(plugin)", computed),
        ("require('../../shared/' + name)", computed),
    ] {
        let place = project();
        place.write("app/lib/a.js", code);
        place.tells("node app/s.js", told);
    }
    let place = project();
    place.write("app/node_modules/.bin/tsx", "#!/usr/bin/env node\n");
    place.write("app/tsconfig.json", r#"{"compilerOptions": {"paths": {"@/*": ["../shared/*"]}}}"#);
    place.tells("app/node_modules/.bin/tsx app/s.js", "../shared, which tsconfig.json");
}

#[test]
fn what_python_loads_from_outside_the_tree_is_told() {
    let (inner, shared) = ("app/inner/a.py", "../shared, which");
    for (file, text, told) in [
        (inner, "sys.path.insert(0, '{}/shared')", shared),
        (inner, "sys.path.append(join(dirname(__file__), '..', '..', 'shared'))", shared),
        (inner, "TOP = Path(__file__).parents[2]\nsys.path += [str(TOP / 'shared')]", shared),
        (inner, "site.addsitedir(os.environ['PLUGINS'])", "what inner/a.py loads by a path"),
        (inner, "exec(open('{}/shared/u.py').read())", "../shared/u.py, which"),
        ("app/.venv/pyvenv.cfg", "Include-System-Site-Packages=True", "the system's"),
        ("app/.venv/pyvenv.cfg", "home = /usr", "the system's"),
        (&format!("{SITE}/__editable___u_finder.py"), "M = {'u': '{}/shared/u'}", "shared/u.py"),
        (&format!("{SITE}/u.pth"), "import sys; sys.path.append('{}/shared')", shared),
    ] {
        let place = project();
        place.write(file, text);
        place.tells(PYTHON, told);
    }
}

#[test]
fn a_python_environment_is_bound_or_told_and_never_swapped() {
    let (place, told) = (project(), "packages that this Python has outside the project");
    for venv in ["app/.envs/prod", "other"] {
        place.write(&format!("{venv}/pyvenv.cfg"), "include-system-site-packages = false");
        place.write(&format!("{venv}/bin/python"), "\x7fELF");
    }
    place.tells("python3 app/s.py", told);
    place.tells("app/.envs/prod/bin/python app/s.py", told);
    place.is_unbound("other/bin/python app/s.py", "this Python imports from");
    assert!(place.attest("other/bin/python app/s.py", &[".venv"]).unwrap().contains(told));
}

#[test]
fn code_that_is_left_out_is_told() {
    for (file, text, exclude, told) in [
        ("data/index.js", "", &["data"][..], "such as data/index.js"),
        ("node_modules/a/data/b.node", "", &["data"], "the code in node_modules/a/data"),
        ("node_modules/linked", "-> ../../shared", &["linked"], "the code in node_modules/linked"),
        ("data/run", "#!/bin/sh\n", &["data/*"], "data/run, which is left out"),
        ("data/a.log", "", &["data/*", "!data/*.js"], "has no negation"),
        (".env.js", "", &[], ".env.js, which is left out"),
    ] {
        let place = project();
        place.write(&format!("app/{file}"), text);
        let found = place.attest(PYTHON, exclude).unwrap();
        assert!(found.contains(told), "{file}: {found}");
    }
    let place = project();
    (0..40).for_each(|n| place.write(&format!("app/.env.{n}.js"), ""));
    assert_eq!(place.not_bound(PYTHON).lines().nth(5), Some("35 more paths"));
}

#[test]
fn wrappers_and_what_they_are_handed_are_told() {
    let place = project();
    for script in ["exec node s.js", ". ~/.profile", "A=b /opt/server", "if a; then $HOME/s; fi"] {
        place.write("app/run.sh", &format!("#!/bin/sh\n{script}"));
        place.tells("app/run.sh", "whatever run.sh starts");
    }
    place.write("wrapper", "\x7fELF");
    place.tells("./wrapper --quiet -- node app/s.js", "what the node command");
    place.tells("npx -y bridge --stdio uvx notes", "what the uvx command");
    place.tells("node app/s.js --plugin=shared/u.js", "u.js, which is among its arguments");
    place.tells("ruby app/s.js", "libraries that ruby has");
    place.tells("node shared/u.js", "only this script is bound");
}

#[test]
fn a_shim_is_never_the_subject() {
    let place = Place::with(&[
        ("volta/volta-shim", "\x7fELF"),
        ("volta/notes", "-> volta-shim"),
        ("shims/notes", "\x7fELF"),
        ("many/mcp", "\x7fELF"),
        ("many/mcp-notes", "-> mcp"),
        ("many/mcp-mail", "-> mcp"),
        ("hard/notes", "\x7fELF"),
        ("one/notes", "-> ../many/mcp"),
    ]);
    fs::hard_link(place.path("hard/notes"), place.path("hard/mail")).unwrap();
    for line in ["volta/notes", "shims/notes", "many/mcp-notes", "hard/notes"] {
        place.is_unbound(line, "is a shim");
    }
    place.tells("one/notes", "whatever mcp starts when it is called notes");
    assert_eq!(place.identify("many/mcp").unwrap().binding, Binding::File);
}

#[test]
fn an_engines_options_are_told_without_their_values() {
    let place = project();
    for option in [
        "-v /hunter2:/app",
        "--mount type=bind,src=/hunter2,dst=/app",
        "--privileged",
        "--cap-add SYS_ADMIN",
        "--pid host",
        "--security-opt seccomp=unconfined",
        "-u 0:0",
        "-w /hunter2",
        "-e PATH=/hunter2",
    ] {
        let told = place.not_bound(&format!("docker run -i {option} notes"));
        let flag = format!(" {}", option.split(' ').next().unwrap());
        assert!(told.contains(&flag) && !told.contains("hunter2"), "{option}: {told}");
    }
}

#[test]
fn no_spelling_gets_a_loader_through_an_env_file() {
    let place = project();
    let launches = [
        "node --env-file=env app/s.js",
        "node app/s.js --env-file env",
        "npx -y notes --env-file-if-exists=env",
        "docker run --env-file env notes",
    ];
    for text in [
        &b"NODE_\rOPTIONS=--require hook.js"[..],
        b"A=b\rNODE_OPTIONS=--require hook.js",
        b"export\tNODE_OPTIONS = `-r hook.js`",
        b"NODE_OPTIONS\0x=-r hook.js",
        b"NODE_OPTIONS\n=-r hook.js",
        b"NODE_OPTIONS=\n-r hook.js",
        b"NODE_OPTIONS=\"--no-warnings\n-r hook.js\"",
        b"NODE_OPTIONS=--no-warnings # -r hook.js",
        b"NODE_OPTIONS: -r hook.js",
        b"A='\n#' NODE_OPTIONS=-r hook.js",
        b"\xef\xbb\xbfNODE_OPTIONS=-r hook.js",
        b"\xff\xfe\nNODE_OPTIONS=-r hook.js\n\n",
    ] {
        fs::write(place.path("env"), text).unwrap();
        launches.iter().for_each(|line| place.is_unbound(line, "sets NODE_OPTIONS"));
    }
    let ordinary = "# NODE_OPTIONS='-r hook.js'\r\nexport NODE_OPTIONS=\"--no-warnings\"\r\n\
        MY_NODE_PATH=a\r\nHELP=see NODE_PATH\r\nKEY=\"a\r\nb\"\r\n";
    place.write("env", ordinary);
    launches.iter().for_each(|line| drop(place.launch(line).unwrap()));
    place.is_unbound("node --env-file=/dev/zero app/s.js", "no regular file");
}

#[test]
fn a_tree_that_holds_a_private_key_is_not_attested() {
    let (place, key) = (project(), PrivateKey::from_seed(&[7; 32]).unwrap());
    place.write("app/ci.pub", &key.public().to_pem().unwrap());
    place.write("app/node_modules/a/test.pem", &key.to_pem().unwrap());
    place.write("app/keys/ci", &key.to_pem().unwrap());
    let Err(Error::Refused(reason)) = place.attest(PYTHON, &[]) else { panic!("attested") };
    assert!(reason.hint.as_str().ends_with("--exclude /keys/ci"), "{reason:?}");
    assert_eq!(place.attest(PYTHON, &["/keys/ci"]).unwrap(), "");
}
