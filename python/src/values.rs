//! Goal's values as Python's, and back.

use goal_low::{Datum, FrameId};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

/// As for any shared value.
const DEEPEST: usize = 128;

/// Up to here, a float holds every whole number.
const EXACT: f64 = (1u64 << 53) as f64;

/// A function or a class of Goal's, which Python can only hand back.
#[pyclass(frozen, eq, hash, module = "orbi")]
#[derive(PartialEq, Hash)]
pub(crate) struct Code(Vec<u8>);

#[pymethods]
impl Code {
    fn __repr__(&self) -> String {
        Datum::decode(&self.0).map_or_else(|_| "<Goal>".into(), |code| format!("<Goal {code}>"))
    }
}

pub(crate) fn to_goal(value: &Bound<PyAny>) -> PyResult<Datum> {
    convert(value, DEEPEST)
}

fn convert(value: &Bound<PyAny>, depth: usize) -> PyResult<Datum> {
    let depth = depth
        .checked_sub(1)
        .ok_or_else(|| PyValueError::new_err(format!("a value may be {DEEPEST} deep")))?;
    Ok(if value.is_none() {
        Datum::Nil
    } else if let Ok(truth) = value.cast::<PyBool>() {
        Datum::Bool(truth.is_true())
    } else if value.is_instance_of::<PyFloat>() {
        Datum::Number(value.extract()?)
    } else if value.is_instance_of::<PyInt>() {
        let number: f64 = value.extract()?;
        if !value.eq(number)? {
            return Err(PyValueError::new_err(format!(
                "{value} is too large for Goal's numbers to hold exactly"
            )));
        }
        Datum::Number(number)
    } else if value.is_instance_of::<PyString>() {
        Datum::Text(value.extract()?)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        Datum::List(value.try_iter()?.map(|item| convert(&item?, depth)).collect::<PyResult<_>>()?)
    } else if let Ok(map) = value.cast::<PyDict>() {
        Datum::Map(
            map.copy()?
                .iter()
                .map(|(key, value)| Ok((convert(&key, depth)?, convert(&value, depth)?)))
                .collect::<PyResult<_>>()?,
        )
    } else if let Ok(code) = value.cast::<Code>() {
        Datum::decode(&code.get().0).unwrap_or(Datum::Nil)
    } else if let Ok(identity) = value.getattr("_orbi_identity") {
        match identity.extract() {
            Ok(identity) => Datum::Frame(FrameId(identity)),
            Err(_) => convert(&identity, depth)?,
        }
    } else if let Ok(to_list) = value.getattr("tolist") {
        // NumPy's arrays and scalars, and `array.array`.
        convert(&to_list.call0()?, depth)?
    } else {
        return Err(PyTypeError::new_err(format!("Goal has no value like a {}", value.get_type().name()?)));
    })
}

/// A list that `is_key` becomes a tuple.
pub(crate) fn to_python(value: &Datum, frame: &Bound<PyAny>, is_key: bool) -> PyResult<Py<PyAny>> {
    let python = frame.py();
    match value {
        Datum::Nil => Ok(python.None()),
        Datum::Bool(truth) => truth.into_py_any(python),
        Datum::Number(number) if number.fract() == 0.0 && number.abs() <= EXACT => {
            (*number as i64).into_py_any(python)
        }
        Datum::Number(number) => number.into_py_any(python),
        Datum::Text(text) => text.into_py_any(python),
        Datum::List(items) => {
            let items =
                items.iter().map(|item| to_python(item, frame, is_key)).collect::<PyResult<Vec<_>>>()?;
            if is_key { PyTuple::new(python, items)?.into_py_any(python) } else { items.into_py_any(python) }
        }
        Datum::Map(entries) => {
            let map = PyDict::new(python);
            for (key, value) in entries {
                map.set_item(to_python(key, frame, true)?, to_python(value, frame, false)?)?;
            }
            // So the prelude names a plain frame, which has no identity.
            if map.len() == 1 && map.contains("_lent")? {
                frame.call1((map,)).map(Bound::unbind)
            } else {
                map.into_py_any(python)
            }
        }
        Datum::Frame(FrameId(identity)) => frame.call1((identity,)).map(Bound::unbind),
        Datum::Class(..) | Datum::Function(..) | Datum::Builtin(_) => {
            let mut bytes = Vec::new();
            value.encode(&mut bytes);
            Code(bytes).into_py_any(python)
        }
    }
}
