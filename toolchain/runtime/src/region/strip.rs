//! Finds plain memory for the lanes of a strip.

use pgas_abi::Wide;
use pgas_abi::region::SlotPlan;

use super::arena::Id;
use super::cache::Block;
use super::frame::{Frame, Slot};
use super::owners;
use super::pace::{FIRST_CREDIT, MOST_CREDIT};
use super::predict::{NEAR, Want};
use super::shape::{Shape, elements_within};
use super::state::State;

/// Rows shorter than this, at scattered places, are better gathered many at a time.
const SHORT_ROW: u64 = 2048;

pub const LANES_REMEMBERED: usize = 8;

/// Where the first `count` elements of a lane are.
struct Place {
    first: *mut u8,
    stride: i64,
    count: u64,
    block: Option<Id>,
}

impl State {
    /// Gives how many iterations the strip is to run.
    pub fn strip(&mut self, frame: Frame, lanes: impl Iterator<Item = Slot> + Clone, count: u64) -> u64 {
        if frame.update(|frame| frame.credit) < count {
            frame.update(|frame| frame.credit = self.pace.serve());
        }
        let mut places = std::mem::take(&mut self.places.0);
        // One lane's block may push out another's. If that happens twice, they overlap or are too many.
        let is_placed = (0..2).find_map(|_| {
            places.clear();
            for lane in lanes.clone() {
                let Some(place) = self.place(lane, count) else { return Some(false) };
                places.push(place);
            }
            places.iter().filter_map(|place| place.block).all(|id| self.cache.is_live(id)).then_some(true)
        });
        let most = if is_placed == Some(true) { count.min(frame.update(|frame| frame.credit)) } else { 0 };
        let granted = places.iter().map(|place| place.count).fold(most, u64::min);
        frame.update(|frame| frame.credit -= granted);
        for (lane, place) in lanes.zip(&places).filter(|_| granted > 0) {
            let (at, stride) = lane.update(|slot| (slot.base, slot.stride));
            if let Some(id) = place.block {
                super::count::strip(lane, at, stride, granted);
                let lowest = at.wrapping_add_signed(stride.min(0) * (granted as i64 - 1));
                for part in lane.written() {
                    self.cache.mark_dirty(
                        id,
                        Shape::new(
                            lowest + u64::from(part.offset),
                            part.bytes.into(),
                            stride.unsigned_abs(),
                            granted,
                        ),
                    );
                }
            }
            lane.update(|slot| (slot.cursor, slot.stride) = (place.first, place.stride));
        }
        self.places.0 = places;
        granted
    }

    fn place(&mut self, lane: Slot, count: u64) -> Option<Place> {
        let ((at, stride), bytes) = (lane.update(|slot| (slot.base, slot.stride)), lane.bytes());
        let (may_pack, reads) = (!lane.has(SlotPlan::KEEPS_STRIDE), lane.has(SlotPlan::READS));
        if let Some(place) = self.place_as_before(lane, at, stride, count) {
            return Some(place);
        }
        let want = Want { at, bytes, stride, count, may_pack, reads, site: lane.site() };
        if let Some((range, delta)) = owners::local(at, bytes) {
            let local = elements_within(&range, at, stride, bytes);
            lane.open_window(range, delta);
            if local < count
                && !lane.has(SlotPlan::WRITES)
                && (want.pitch().is_none() || local >= FIRST_CREDIT)
            {
                self.fetch_the_rest(Want { count: count - local, ..want }, local);
            }
            return Some(Place {
                first: at.wrapping_add(delta) as *mut u8,
                stride,
                count: local,
                block: None,
            });
        }
        if lane.has(SlotPlan::WRITES_SOMETIMES) || stride.unsigned_abs() >= 1 << pgas_abi::OFFSET_BITS {
            return None;
        }
        let home = owners::remote(at, bytes)?;
        if lane.has(SlotPlan::CAN_GATHER)
            && count.saturating_mul(bytes) < SHORT_ROW
            && !self.continues_a_row(at, &want)
        {
            return None;
        }
        self.claim(at);
        let id = self.cache.obtain(&want, &home)?;
        if lane.has(SlotPlan::WRITES) {
            self.cache.make_exclusive(id);
        }
        self.last_blocks[lane.number() % LANES_REMEMBERED] = Some((lane, id));
        self.place_in(id, lane, at, stride)
    }

    /// The lane's place, if it is all in the lane's window or starts in the lane's last block.
    #[inline]
    fn place_as_before(&mut self, lane: Slot, at: Wide, stride: i64, count: u64) -> Option<Place> {
        let last = at.wrapping_add_signed(stride.wrapping_mul(count as i64 - 1));
        if let Some((_, id)) =
            self.last_blocks[lane.number() % LANES_REMEMBERED].filter(|&(of, _)| of == lane)
            && self.cache.is_live(id)
            && let Some(place) = self.place_in(id, lane, at, stride)
        {
            self.cache.note_use(id);
            return Some(place);
        }
        let first = lane
            .through_window(at)
            .filter(|first| count <= MOST_CREDIT && !self.cache.blocks.holds(*first))?;
        lane.through_window(last).map(|_| Place { first, stride, count, block: None })
    }

    /// A lane that only reads also gets a window on the block, for its next strips.
    #[inline]
    fn place_in(&mut self, id: Id, lane: Slot, at: Wide, stride: i64) -> Option<Place> {
        let (&Block { shape, data, .. }, bytes) = (&self.cache.blocks[id], lane.bytes());
        let (row, column) = shape.find(at, bytes)?;
        let first = data.wrapping_add((row * shape.width + column) as usize);
        let goes_down_rows =
            !lane.has(SlotPlan::KEEPS_STRIDE) && !shape.is_line() && stride.unsigned_abs() == shape.pitch;
        let (count, packed) = match goes_down_rows {
            true => {
                (if stride < 0 { row + 1 } else { shape.rows - row }, shape.width as i64 * stride.signum())
            }
            false => (elements_within(&shape.row(row), at, stride, bytes), stride),
        };
        if lane.has(SlotPlan::WRITES) {
            self.drop_values_in(at);
        } else {
            self.cache.lend(lane, id, at);
            lane.update(|slot| {
                (slot.pitch, slot.rows, slot.packed) =
                    (stride, if goes_down_rows { count } else { 0 }, packed)
            });
        }
        Some(Place { first, stride: packed, count, block: Some(id) })
    }

    /// Whether a short row is cached, or follows the last one, as the rows of a sparse matrix do.
    fn continues_a_row(&mut self, at: Wide, want: &Want) -> bool {
        let end = at.wrapping_add_signed(want.stride.wrapping_mul(want.count as i64));
        let follows =
            std::mem::replace(self.row_ends.entry(want.site).or_default(), end).abs_diff(at) <= NEAR;
        follows || self.cache.find(at, want.bytes, want.pitch()).is_some()
    }

    /// Asks for the remote elements that follow `local` ones, so that they arrive while those are computed.
    fn fetch_the_rest(&mut self, want: Want, local: u64) {
        let at = want.at.wrapping_add_signed(want.stride.wrapping_mul(local as i64));
        // The next element may straddle the border, in which case its remote end is wanted.
        let edge = if want.stride < 0 { at } else { at.wrapping_add(want.bytes - 1) };
        let Some(home) = owners::home(edge).filter(|home| home.delta.is_none() && !home.is_heap) else {
            return;
        };
        let at = at.max(home.run.start);
        let want = Want { at, bytes: want.bytes.min(home.run.end - at), ..want };
        if self.cache.find(at, 1, want.pitch()).is_none() {
            self.claim(at);
            self.cache.start(&want, &home);
        }
    }
}

/// Scratch space, kept between strips.
#[derive(Default)]
pub struct Places(Vec<Place>);
