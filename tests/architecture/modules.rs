//! Follows the `mod` lines from `src/lib.rs`, and collects the paths that each module names outside its tests.

use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeMap;
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, ItemMod, Meta, UseTree};

/// The segments of a path such as `crate::a::B`.
pub type Path = Vec<String>;

/// Each module by its path from the crate's root.
pub type Modules = BTreeMap<Path, Module>;

/// Returns the text of a file such as `src/a/b.rs`, if it exists.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
pub struct Module {
    pub imports: Vec<Import>,
    /// The `a::b` of each `use a::b::*`.
    pub globs: Vec<Mention>,
    /// Every path, in a `use` line or anywhere else.
    pub mentions: Vec<Mention>,
}

/// `use path as name`.
pub struct Import {
    pub name: String,
    pub path: Path,
}

pub struct Mention {
    pub path: Path,
    /// The file and line.
    pub location: String,
}

pub fn load(read_file: ReadFile) -> Modules {
    let mut collector = Collector {
        read_file,
        modules: Modules::from([(Path::new(), Module::default())]),
        module_path: Path::new(),
        file: String::new(),
        in_test_code: false,
    };
    collector.read_source("src/lib.rs");
    collector.modules
}

struct Collector<'a> {
    read_file: ReadFile<'a>,
    modules: Modules,
    module_path: Path,
    file: String,
    /// Set by a test attribute, until the end of the item that has it.
    in_test_code: bool,
}

impl Collector<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.get_mut(&self.module_path).unwrap()
    }

    fn read_source(&mut self, file: &str) {
        let Some(text) = (self.read_file)(file) else { return };
        let syntax = syn::parse_file(&text).unwrap_or_else(|error| panic!("cannot parse {file}: {error}"));
        let outer_file = std::mem::replace(&mut self.file, file.to_owned());
        self.visit_file(&syntax);
        self.file = outer_file;
    }

    /// The files that may hold the current module. With `cfg_attr`, it has one for each platform.
    fn candidate_files(&self, item: &ItemMod) -> Vec<String> {
        let stem = self.module_path.join("/");
        let mut files = vec![format!("src/{stem}.rs"), format!("src/{stem}/mod.rs")];
        let (folder, _) = self.file.rsplit_once('/').unwrap();
        for name in item.attrs.iter().filter_map(path_attribute) {
            files.push(format!("{folder}/{name}"));
        }
        files
    }

    fn locate(&self, path: Path, token: &Ident) -> Mention {
        Mention { path, location: format!("{}:{}", self.file, token.span().start().line) }
    }

    fn add_mention(&mut self, segments: &[Ident]) {
        // A single name is either local, or counted at its `use` line.
        if self.in_test_code || segments.len() < 2 {
            return;
        }
        let mention = self.locate(to_path(segments), &segments[0]);
        self.module().mentions.push(mention);
    }

    fn add_use_tree(&mut self, prefix: &[Ident], tree: &UseTree) {
        match tree {
            UseTree::Path(step) => {
                let mut longer = prefix.to_vec();
                longer.push(step.ident.clone());
                self.add_use_tree(&longer, &step.tree);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use_tree(prefix, tree);
                }
            }
            UseTree::Name(leaf) => self.add_import(prefix, &leaf.ident, None),
            UseTree::Rename(leaf) => self.add_import(prefix, &leaf.ident, Some(&leaf.rename)),
            UseTree::Glob(_) => {
                let glob = self.locate(to_path(prefix), &prefix[0]);
                self.module().globs.push(glob);
            }
        }
    }

    fn add_import(&mut self, prefix: &[Ident], leaf: &Ident, alias: Option<&Ident>) {
        let mut segments = prefix.to_vec();
        if leaf != "self" {
            segments.push(leaf.clone());
        }
        let name = alias.or(segments.last()).unwrap().to_string();
        let path = to_path(&segments);
        let mention = self.locate(path.clone(), leaf);
        self.module().mentions.push(mention);
        self.module().imports.push(Import { name, path });
    }

    /// Limits a test attribute to the node that `visit_node` visits.
    fn scoped(&mut self, visit_node: impl FnOnce(&mut Self)) {
        let was_in_test_code = self.in_test_code;
        visit_node(self);
        self.in_test_code = was_in_test_code;
    }
}

/// Defines the visits of the nodes that can have a test attribute.
macro_rules! scoped_visits {
    ($($visit:ident: $node:ident),* $(,)?) => {$(
        fn $visit(&mut self, node: &syn::$node) {
            self.scoped(|collector| visit::$visit(collector, node));
        }
    )*};
}

impl Visit<'_> for Collector<'_> {
    scoped_visits! {
        visit_item: Item,
        visit_impl_item: ImplItem,
        visit_trait_item: TraitItem,
        visit_field: Field,
        visit_field_value: FieldValue,
        visit_variant: Variant,
        visit_stmt: Stmt,
        visit_expr: Expr,
        visit_arm: Arm,
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        self.in_test_code |= is_test_attribute(attribute);
        visit::visit_attribute(self, attribute);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if self.in_test_code || item.attrs.iter().any(is_test_attribute) {
            return;
        }
        self.module_path.push(item.ident.to_string());
        self.modules.entry(self.module_path.clone()).or_default();
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
        } else {
            for file in self.candidate_files(item) {
                self.read_source(&file);
            }
        }
        self.module_path.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if !self.in_test_code && !item.attrs.iter().any(is_test_attribute) {
            self.add_use_tree(&[], &item.tree);
        }
    }

    /// `pub(in a::b)` names a module without using it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Vec<Ident> = path.segments.iter().map(|segment| segment.ident.clone()).collect();
        self.add_mention(&segments);
        visit::visit_path(self, path);
    }

    /// The arguments of macros and attributes are not parsed, so any `a::b` in them counts as a path.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let mut segments = Vec::new();
        let mut colons = 0;
        for token in tokens.clone() {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => segments.push(name),
                TokenTree::Ident(name) => {
                    self.add_mention(&segments);
                    segments = vec![name];
                }
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                _ => {}
            }
            colons = 0;
        }
        self.add_mention(&segments);
    }
}

fn to_path(segments: &[Ident]) -> Path {
    segments.iter().map(Ident::to_string).collect()
}

fn is_test_attribute(attribute: &Attribute) -> bool {
    match &attribute.meta {
        Meta::Path(path) => path.segments.last().is_some_and(|segment| segment.ident == "test"),
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            if let Some(all) = condition.strip_prefix("all(") {
                return all.starts_with("test,") || all.ends_with(",test)");
            }
            condition == "test" || condition == "any(test,fuzzing)"
        }
        _ => false,
    }
}

/// The file in `#[cfg_attr(unix, path = "unix.rs")]`.
fn path_attribute(attribute: &Attribute) -> Option<String> {
    let arguments = attribute.meta.require_list().ok()?.tokens.to_string();
    let (_, value) = arguments.split_once("path = ")?;
    Some(value.trim_matches('"').to_owned())
}
