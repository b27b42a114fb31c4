//! Which file of a crate uses which. A name counts towards the file that defines it, and a
//! `pub use` or a module of tests is no use.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{
    Item, ItemMod, ItemUse, UseTree, Visibility,
    visit::{self, Visit},
};

pub type ModulePath = Vec<String>;

pub struct Imports(BTreeMap<ModulePath, Module>);

#[derive(Default)]
struct Module {
    /// What each `use` calls the thing that it brings in.
    aliases: BTreeMap<String, Vec<String>>,
    used: Vec<Vec<String>>,
}

impl Imports {
    pub fn read(source: &Path) -> Self {
        let mut imports = Self(BTreeMap::new());
        let root = ["lib.rs", "main.rs"].map(|name| source.join(name));
        imports.read_module(source, root.iter().find(|file| file.exists()).unwrap(), &[]);
        imports
    }

    fn read_module(&mut self, source: &Path, file: &Path, path: &[String]) {
        let syntax = syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap();
        let mut module = Module::default();
        module.visit_file(&syntax);
        self.0.insert(path.to_vec(), module);
        for item in &syntax.items {
            if let Item::Mod(child) = item
                && child.content.is_none()
                && !is_for_tests(child)
            {
                let path = [path, &[child.ident.to_string()]].concat();
                let stem = source.join(path.join("/"));
                let files = [stem.with_extension("rs"), stem.join("mod.rs")];
                self.read_module(source, files.iter().find(|file| file.exists()).unwrap(), &path);
            }
        }
    }

    pub fn between_files(&self) -> BTreeSet<(ModulePath, ModulePath)> {
        let uses = self.0.iter().flat_map(|(from, module)| {
            module.used.iter().filter_map(|path| Some((from.clone(), self.home_of(from, path, 0)?)))
        });
        uses.filter(|(from, to)| from != to).collect()
    }

    /// The file that defines what `path` names inside `from`. `None` for a module or another crate's item.
    fn home_of(&self, from: &[String], path: &[String], hops: usize) -> Option<ModulePath> {
        let mut at = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            let alias = self.0.get(&at)?.aliases.get(name).filter(|_| hops < 8);
            let is_last = index + 1 == path.len();
            match (name.as_str(), alias) {
                ("crate", _) => at.clear(),
                ("super", _) => drop(at.pop()),
                ("self", _) => {}
                // A function may share the name of its module.
                (_, alias) if self.0.contains_key(&child) && !(is_last && alias.is_some()) => {
                    at = child
                }
                (_, Some(target)) => {
                    return self.home_of(&at, &[target, &path[index + 1..]].concat(), hops + 1);
                }
                _ => return (index > 0).then_some(at),
            }
        }
        None
    }
}

fn is_for_tests(module: &ItemMod) -> bool {
    let lists = module.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists
        .into_iter()
        .any(|list| list.path.is_ident("cfg") && list.tokens.to_string().contains("test"))
}

fn leaves(tree: &UseTree, prefix: &[String]) -> Vec<(String, Vec<String>)> {
    let with = |name: &syn::Ident| match name == "self" && !prefix.is_empty() {
        true => prefix.to_vec(),
        false => [prefix, &[name.to_string()]].concat(),
    };
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &with(&path.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|tree| leaves(tree, prefix)).collect(),
        UseTree::Name(name) => vec![(with(&name.ident).pop().unwrap(), with(&name.ident))],
        UseTree::Rename(name) => vec![(name.rename.to_string(), with(&name.ident))],
        UseTree::Glob(_) => vec![("*".into(), [prefix, &["*".into()]].concat())],
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        for (name, path) in leaves(&item.tree, &[]) {
            if matches!(item.vis, Visibility::Inherited) {
                self.used.push(path.clone());
            }
            self.aliases.insert(name, path);
        }
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if !is_for_tests(item) {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Vec<String> = path.segments.iter().map(|part| part.ident.to_string()).collect();
        // A lone lowercase word is most likely a variable.
        if names.len() > 1 || names[0].starts_with(char::is_uppercase) {
            self.used.push(names);
        }
        visit::visit_path(self, path);
    }
}
