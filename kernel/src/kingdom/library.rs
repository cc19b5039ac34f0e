//! Names for the library's code that hold in a save however the library grows.

use goal_lang::{Code, OrderedMap, Vm};
use goal_low::UnitId;

use crate::wire::hash;

/// Each function or method is a unit, named as it is declared: itself, and then the functions written within it.
/// So a library function may move, but may not be renamed, nor get a new `fn` before one that scripts can store.
pub(super) fn units(vm: &Vm) -> OrderedMap<UnitId, Vec<Code>> {
    let (mut units, mut within) = (OrderedMap::<_, Vec<_>>::default(), Vec::new());
    for code in vm.codes() {
        match vm.declaration(code) {
            // No script can name it, so no peer may hand it to one.
            Some(name) if name.starts_with("fn _") => within.clear(),
            Some(name) => {
                let codes = [code].into_iter().chain(within.drain(..));
                units.entry(UnitId(hash(name.as_bytes()))).or_default().extend(codes)
            }
            None => within.push(code),
        }
    }
    units
}

#[cfg(test)]
mod tests {
    use goal_lang::Vm;
    use goal_low::CodeRef;

    use crate::kingdom::Kingdoms;

    fn references(library: &str) -> Vec<CodeRef> {
        let mut vm = Vm::new();
        let codes = vm.load_library("", "grown.goal", library).codes;
        let kingdoms = Kingdoms::new(&vm);
        codes.into_iter().filter_map(|code| kingdoms.reference(code)).collect()
    }

    #[test]
    fn a_library_function_keeps_its_reference_when_others_come_before_it() {
        let (adder, method) =
            ("fn adder(n) { return fn(x) { return x + n } }", "method rule() { return fn() { return 1 } }");
        let old = references(&format!("{adder}\nclass Kite {{ {method} }}"));
        let new = references(&format!(
            "fn newer() {{ return fn() {{ }} }}\nclass Yoyo {{ {method} }}\n{adder}\n\
             class Kite {{ method first() {{ return fn() {{ }} }}; {method} }}"
        ));
        assert_eq!(old, [new[3], new[4], new[6]]);
    }
}
