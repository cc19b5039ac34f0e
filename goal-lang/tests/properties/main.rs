//! What holds of all programs, shown on seeded random ones. A failure prints its program.

mod collections;
mod costs;
mod editions;
mod edits;
mod hosting;
mod lines;
mod mutants;
mod sizes;
mod tags;

use goal_lang::{Error, Exit, Load, Loaded, Source, Space, Vm};

/// How a program ended, with its global `result` as it is printed, and the fuel that it used.
struct Outcome {
    result: Result<String, Error>,
    fuel: i64,
}

fn load(vm: &mut Vm, space: Space, text: &str) -> Loaded {
    vm.load(Load::new(space, &[Source::new("test.goal", text)]), &mut ()).unwrap()
}

/// Runs `text` in slices of `slice`, until it ends or has used `most` fuel.
fn run(vm: &mut Vm, text: &str, slice: i64, most: i64) -> Outcome {
    let (space, sources) = (vm.add_space(), [Source::new("test.goal", text)]);
    let main = match vm.load(Load::new(space, &sources), &mut ()) {
        Ok(loaded) => loaded.main,
        Err(mut errors) => return Outcome { result: Err(errors.remove(0)), fuel: 0 },
    };
    let (task, mut fuel) = (vm.start_code(main, Default::default(), &[]).unwrap(), 0);
    let result = loop {
        let exit = vm.run(task, slice, &mut ());
        fuel += slice - vm.fuel();
        match exit {
            Exit::Done(_) => {
                break Ok(vm.lookup(space, "result").map(|it| vm.excerpt(it, 1 << 20)).unwrap_or_default());
            }
            Exit::Failed(error) => break Err(error),
            _ if fuel > most => {
                vm.kill(task);
                break Err(Error::new("out of fuel"));
            }
            _ => {}
        }
    };
    Outcome { result, fuel }
}
