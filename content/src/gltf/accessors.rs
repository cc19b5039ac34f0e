//! The numbers in a glTF file's buffers.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use gltf::json::accessor::{ComponentType, GenericComponentType, IndexComponentType};
use gltf::json::buffer::View;
use gltf::json::validation::{Checked, USize64};
use gltf::json::{Accessor, Index, Root};

use super::document::Uri;
use super::{damaged, get, lacks};
use crate::limits::{MAX_BYTES, MAX_NUMBERS, within};
use crate::reading::{Reading, brief};

pub(super) struct Accessors<'r> {
    root: &'r Root,
    buffers: Vec<Cow<'r, [u8]>>,
    known: BTreeMap<usize, Arc<[f32]>>,
    numbers: usize,
}

impl<'r> Accessors<'r> {
    pub(super) fn new<'a: 'r>(
        root: &'r Root,
        mut chunk: Option<Cow<'r, [u8]>>,
        reading: &mut Reading<'_, 'a>,
    ) -> Result<Self, String> {
        let (mut buffers, mut total) = (Vec::new(), 0);
        for (index, buffer) in root.buffers.iter().enumerate() {
            let (name, bytes) = match buffer.uri.as_deref().map(Uri::of) {
                None => (index.to_string(), Ok(chunk.take().unwrap_or_default())),
                Some(Uri::Data(bytes)) => (index.to_string(), bytes.map(Cow::from)),
                Some(Uri::File(name)) => (brief(&name), reading.files.read(&name)),
            };
            let bytes = bytes.map_err(|cause| format!("cannot read its buffer {name}: {cause}"))?;
            let (length, stated) = (bytes.len(), size(buffer.byte_length));
            // A stated length may count padding that was never written.
            if length.next_multiple_of(4) < stated {
                return Err(format!("its buffer {name} is cut short, at {length} of {stated} bytes"));
            }
            total += length;
            within(total, MAX_BYTES, "bytes in its buffers")?;
            buffers.push(bytes);
        }
        Ok(Self { root, buffers, known: BTreeMap::new(), numbers: 0 })
    }

    pub(super) fn view(&self, index: Index<View>) -> Result<&[u8], String> {
        let view = get(&self.root.buffer_views, index, "buffer view")?;
        let buffer =
            self.buffers.get(view.buffer.value()).ok_or_else(|| lacks("buffer", view.buffer.value()))?;
        let bytes =
            buffer.get(view.byte_offset.map_or(0, size)..).and_then(|it| it.get(..size(view.byte_length)));
        bytes.ok_or_else(|| damaged(format!("buffer view {index} runs past the end of its buffer")))
    }

    /// The numbers in each of an accessor's elements.
    pub(super) fn width(&self, index: Index<Accessor>) -> Result<usize, String> {
        match get(&self.root.accessors, index, "accessor")?.type_ {
            Checked::Valid(kind) => Ok(kind.multiplicity()),
            Checked::Invalid => Err(damaged(format!("accessor {index} has an unknown type"))),
        }
    }

    /// Finite numbers, `width` to an element. An `f32` holds exactly every index that the limits allow.
    pub(super) fn read(&mut self, index: Index<Accessor>, width: usize) -> Result<Arc<[f32]>, String> {
        if self.width(index)? != width {
            return Err(damaged(format!("accessor {index} has the wrong type for its use")));
        }
        if let Some(known) = self.known.get(&index.value()) {
            return Ok(known.clone());
        }
        let accessor = &self.root.accessors[index.value()];
        self.numbers = self.numbers.saturating_add(size(accessor.count).saturating_mul(width));
        within(self.numbers, MAX_NUMBERS, "numbers in its meshes and clips")?;
        let numbers: Arc<[f32]> = self.unpack(index, accessor, width)?.into();
        if !numbers.iter().all(|number| number.is_finite()) {
            return Err(damaged(format!("accessor {index} holds a number that is not finite")));
        }
        self.known.insert(index.value(), numbers.clone());
        Ok(numbers)
    }

    fn unpack(&self, index: Index<Accessor>, accessor: &Accessor, width: usize) -> Result<Vec<f32>, String> {
        let bad = |how| damaged(format!("accessor {index} {how}"));
        let Checked::Valid(GenericComponentType(kind)) = accessor.component_type else {
            return Err(bad("has an unknown type"));
        };
        let run = |view: Index<View>, offset, count, element: Element| {
            let bytes = self.view(view)?.get(offset..).unwrap_or_default();
            let stride = self.root.buffer_views[view.value()].byte_stride.map_or(0, |stride| stride.0);
            element.run(bytes, stride, count).ok_or_else(|| bad("runs past the end of its buffer view"))
        };
        let (count, element) = (size(accessor.count), Element { kind, width, is_part: accessor.normalized });
        let mut numbers = match accessor.buffer_view {
            Some(view) => run(view, accessor.byte_offset.map_or(0, size), count, element)?,
            None => vec![0.0; count * width],
        };
        let Some(sparse) = &accessor.sparse else { return Ok(numbers) };
        let (changes, indices, values) = (size(sparse.count), &sparse.indices, &sparse.values);
        let (Checked::Valid(IndexComponentType(kind)), true) = (indices.component_type, changes <= count)
        else {
            return Err(bad("has bad sparse indices"));
        };
        let place = Element { kind, width: 1, is_part: false };
        let places = run(indices.buffer_view, size(indices.byte_offset), changes, place)?;
        let values = run(values.buffer_view, size(values.byte_offset), changes, element)?;
        for (place, value) in places.into_iter().zip(values.chunks(width)) {
            let changed = numbers.chunks_mut(width).nth(place as usize);
            changed.ok_or_else(|| bad("has bad sparse indices"))?.copy_from_slice(value);
        }
        Ok(numbers)
    }
}

#[derive(Clone, Copy)]
struct Element {
    kind: ComponentType,
    width: usize,
    /// Whole numbers stand for parts of the greatest that their type holds.
    is_part: bool,
}

impl Element {
    fn run(self, bytes: &[u8], stride: usize, count: usize) -> Option<Vec<f32>> {
        let length = self.width * self.kind.size();
        let stride = stride.max(length);
        let end =
            count.checked_sub(1).map_or(Some(0), |last| last.checked_mul(stride)?.checked_add(length))?;
        let elements = bytes.get(..end)?.chunks(stride);
        let mut numbers = Vec::with_capacity(count * self.width);
        for element in elements {
            numbers.extend(element[..length].chunks(self.kind.size()).map(|bytes| self.number(bytes)));
        }
        Some(numbers)
    }

    fn number(self, b: &[u8]) -> f32 {
        let (number, greatest): (f32, f32) = match self.kind {
            ComponentType::F32 => return f32::from_le_bytes([b[0], b[1], b[2], b[3]]),
            ComponentType::U32 => return u32::from_le_bytes([b[0], b[1], b[2], b[3]]) as f32,
            ComponentType::I8 => (b[0].cast_signed().into(), i8::MAX.into()),
            ComponentType::U8 => (b[0].into(), u8::MAX.into()),
            ComponentType::I16 => (i16::from_le_bytes([b[0], b[1]]).into(), i16::MAX.into()),
            ComponentType::U16 => (u16::from_le_bytes([b[0], b[1]]).into(), u16::MAX.into()),
        };
        if self.is_part { (number / greatest).max(-1.0) } else { number }
    }
}

pub(super) fn size(number: USize64) -> usize {
    number.0.try_into().unwrap_or(usize::MAX)
}
