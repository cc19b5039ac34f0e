//! What the prelude's `Arena` stands on: a step of physics, and a checksum, that are functions of their argument.

use goal_lang::{Call, Error, Map, Result, Value};
use orbi_space::{Lone, Matter, Motion, Pose, Shape, step_alone};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_step-bodies(bodies)", "", Gives(step)),
    ("", "_checksum(value)", "", Gives(|world, call| {
        let value = call.arg(0).clone();
        world.measure(call.vm, &value).map_err(|_| call.refuse(0, "a value that can be shared"))?;
        Ok(f64::from(world.checksum(call.vm, [&value]) as u32).into())
    })),
];

/// Every one may touch every other, and a pilot may have to take some hundred steps again at once.
const MAX_BODIES: usize = 256;
const BODY_FUEL: usize = 500;

/// A body's "form" is its shape, size, mass or `nil`, bounce, friction, gravity, damping, and the two ends of its pivot.
fn read(body: &Map, [keys @ .., form]: &[Value; 5]) -> Option<Lone> {
    let [pos, rot, velocity, spin] = keys.each_ref().map(|key| body.get(key)?.as_vector());
    let [shape, size, mass, bounce, friction, gravity, damping, outer, own] = body.get(form)?.as_list()?
    else {
        return None;
    };
    Some(Lone {
        pose: Pose { pos: pos?, rot: rot? },
        motion: Motion::new(velocity, spin),
        shape: shape.as_text().and_then(Shape::named).unwrap_or(Shape::Box),
        size: size.as_vector()?,
        matter: (!mass.is_nil())
            .then(|| Matter::new([mass, bounce, friction, gravity, damping].map(Value::as_number))),
        pivot: outer.as_vector().zip(own.as_vector()).map(Into::into),
    })
}

fn step(_: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (given, keys) = (call.list(0)?, ["pos", "rot", "velocity", "spin", "form"].map(Value::from));
    if given.len() > MAX_BODIES {
        return Err(Error::new(format!("an Arena may have {MAX_BODIES} Obstacles")));
    }
    call.vm.charge(BODY_FUEL * (1 + given.len()));
    let bodies = given.iter().map(|it| read(it.as_map()?, &keys)).collect::<Option<Vec<_>>>();
    let mut bodies = bodies.ok_or_else(|| call.refuse(0, "a list of bodies"))?;
    step_alone(&mut bodies);
    let write = |(old, it): (&Value, Lone)| {
        let mut body = old.as_map().cloned().unwrap_or_default();
        for (key, value) in keys.iter().zip([it.pose.pos, it.pose.rot, it.motion.velocity, it.motion.spin]) {
            body.insert(key, value.into())?;
        }
        Ok(Value::from(body))
    };
    given.iter().zip(bodies).map(write).collect()
}
