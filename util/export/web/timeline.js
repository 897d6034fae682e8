// A strip of activity for each thread, where a time range and threads are picked.
/* global Surface, byId, clamp, percentText, shortName */
/* exported Timeline */
"use strict";

const STRIP = 22;
const AXIS = 18;

class Timeline {
	constructor(profile, state, update) {
		Object.assign(this, {profile, state, update, slices: profile.data.slices});
		Object.assign(this, {row: 0, cursor: 0, anchor: 0, drag: null});
		const threads = profile.threads.slice().sort((a, b) => b.total - a.total);
		this.peak = threads.reduce((peak, thread) => Math.max(peak, thread.peak), 1);
		this.strips = threads.map((thread) => ({thread, name: thread.name, total: thread.total}));
		if (threads.length > 1) {
			this.strips.unshift({thread: null, name: `All ${threads.length} threads`, total: profile.whole});
		}
		this.surface = new Surface(byId("timeline"), () => this.draw(), () => this.draw());
		this.surface.setContentHeight(AXIS + this.strips.length * STRIP);
		const {canvas, view} = this.surface;
		view.style.setProperty("--wanted", `${AXIS + this.strips.length * STRIP}px`);
		canvas.addEventListener("pointerdown", (event) => this.onPress(event));
		canvas.addEventListener("pointermove", (event) => this.onMove(event));
		canvas.addEventListener("pointerleave", () => this.surface.tell(null));
		canvas.addEventListener("pointercancel", () => this.drag = null);
		canvas.addEventListener("click", (event) => this.onClick(event));
		view.addEventListener("keydown", (event) => this.onKey(event));
	}

	render() {
		this.draw();
	}

	// The width of the names.
	get gutter() {
		return Math.round(Math.min(240, this.surface.width * 0.4));
	}

	xOf(slice) {
		return this.gutter + (this.surface.width - this.gutter) * slice / this.slices;
	}

	// Made when a strip first comes into view, as there may be thousands.
	barsOf(strip) {
		if (strip.bars) return strip.bars;
		const {functions, functionOf, threads} = this.profile;
		const all = new Float32Array(this.slices), running = all.slice(), kernel = all.slice();
		for (const {slices, nodes, periods} of strip.thread ? [strip.thread] : threads) {
			for (let i = 0; i < slices.length; i++) {
				const {kind} = functions[functionOf[nodes[i]]];
				all[slices[i]] += periods[i];
				if (kind !== "waiting") running[slices[i]] += periods[i];
				if (kind === "kernel") kernel[slices[i]] += periods[i];
			}
		}
		return strip.bars = {all, running, kernel, peak: strip.thread ? this.peak : Math.max(...all)};
	}

	draw() {
		const {surface, state} = this;
		const pen = surface.begin();
		const first = Math.floor(surface.top / STRIP);
		// Whole pixels, or seams would show between the bars.
		const edges = Array.from({length: this.slices + 1}, (_, slice) => Math.round(this.xOf(slice)));
		this.strips.slice(first, first + Math.ceil(surface.height / STRIP) + 1).forEach((strip, index) => {
			this.drawStrip(pen, strip, AXIS + (first + index) * STRIP - surface.top, edges);
		});
		this.drawAxis(pen);
		if (state.range) this.drawRange(pen, this.xOf(state.range[0]), this.xOf(state.range[1] + 1));
		if (surface.hasKeyboard()) {
			pen.fillStyle = surface.colour("text");
			pen.fillRect(this.xOf(this.cursor + 0.5) - 1, AXIS, 2, surface.height);
		}
	}

	drawStrip(pen, strip, y, edges) {
		const {surface, gutter, state: {picked}} = this;
		const {all, running, kernel, peak} = this.barsOf(strip);
		if (picked.has(strip.thread)) {
			pen.fillStyle = surface.colour("chosen");
			pen.fillRect(0, y, surface.width, STRIP);
		}
		if (strip === this.strips[this.row] && surface.hasKeyboard()) {
			pen.strokeStyle = surface.colour("text");
			pen.strokeRect(0.5, y + 0.5, gutter - 5, STRIP - 1);
		}
		pen.globalAlpha = picked.size && !picked.has(strip.thread) ? 0.4 : 1;
		const share = percentText(strip.total, this.profile.whole).padStart(7);
		const note = (strip.thread && gutter > 200 ? ` ${strip.thread.tid}` : "") + share;
		const noteX = gutter - 10 - note.length * surface.letterWidth;
		const name = shortName(strip.name, Math.floor((noteX - 4) / surface.letterWidth));
		surface.text(name, 4, y + STRIP / 2, noteX - 4, "text");
		surface.text(note, noteX, y + STRIP / 2, gutter, "muted");
		pen.fillStyle = surface.colour("line");
		pen.fillRect(gutter, y + STRIP - 1, surface.width, 1);
		for (const [bars, colour] of [[all, "waiting"], [running, "user"], [kernel, "kernel"]]) {
			pen.fillStyle = surface.colour(colour);
			bars.forEach((weight, slice) => {
				if (!weight) return;
				const height = Math.max(weight / peak * (STRIP - 4), bars === kernel ? 0 : 1);
				const x = edges[slice];
				pen.fillRect(x, y + STRIP - 1 - height, Math.max(edges[slice + 1] - x, 1), height);
			});
		}
		pen.globalAlpha = 1;
	}

	drawAxis(pen) {
		const {surface, profile} = this;
		const {sliceLength} = profile.data;
		const least = Math.max(sliceLength * 90 / (this.xOf(1) - this.gutter), 1);
		const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least);
		pen.clearRect(0, 0, surface.width, AXIS);
		for (let slice = 0; this.xOf(slice) < surface.width - 50; slice += step / sliceLength) {
			pen.fillStyle = surface.colour("line");
			pen.fillRect(Math.round(this.xOf(slice)), 2, 1, AXIS - 2);
			const label = profile.time(slice).replace(/\.0+ |(\.\d)0 /, "$1 ");
			surface.text(label, this.xOf(slice) + 4, AXIS / 2, 80, "muted");
		}
	}

	drawRange(pen, left, right) {
		const {surface, gutter} = this;
		pen.fillStyle = surface.colour("card");
		pen.globalAlpha = 0.7;
		pen.fillRect(gutter, AXIS, left - gutter, surface.height);
		pen.fillRect(right, AXIS, surface.width - right, surface.height);
		pen.globalAlpha = 1;
		pen.strokeStyle = surface.colour("accent");
		pen.lineWidth = 2;
		pen.strokeRect(left, AXIS, right - left, surface.height - AXIS - 1);
	}

	locate(event) {
		const {x, y} = this.surface.pointOf(event);
		const slice = Math.floor((x - this.gutter) / (this.xOf(1) - this.gutter));
		const strip = y < AXIS ? null : this.strips[Math.floor((y - AXIS + this.surface.top) / STRIP)];
		return {x, strip, onName: slice < 0, slice: clamp(slice, 0, this.slices - 1)};
	}

	describe({name, thread, total}, slice) {
		const {profile} = this;
		return [name, `${profile.amount(total)} · ${percentText(total, profile.whole)} of the recording`,
			(thread ? `process ${thread.pid} · thread ${thread.tid} · ` : "") + `at ${profile.time(slice)}`];
	}

	pick({thread}) {
		const picked = new Set(thread ? this.state.picked : []);
		if (thread && !picked.delete(thread)) picked.add(thread);
		this.update({picked});
	}

	extendTo(slice) {
		this.cursor = slice;
		this.update({range: [Math.min(this.anchor, slice), Math.max(this.anchor, slice)]});
	}

	onPress(event) {
		const {x, onName, slice} = this.locate(event);
		this.drag = onName || event.button ? null : {x, moved: false};
		if (!this.drag) return;
		this.anchor = this.cursor = slice;
		this.surface.canvas.setPointerCapture(event.pointerId);
	}

	onMove(event) {
		const {x, strip, onName, slice} = this.locate(event);
		const {drag, surface} = this;
		surface.canvas.style.cursor = onName ? "pointer" : "col-resize";
		surface.tell(strip && !drag && this.describe(strip, slice), event);
		if (!drag || !event.buttons || (!drag.moved && Math.abs(x - drag.x) < 4)) return;
		drag.moved = true;
		this.extendTo(slice);
	}

	onClick(event) {
		const {strip} = this.locate(event);
		if (!this.drag && strip) this.pick(strip);
		if (this.drag && !this.drag.moved) this.update({range: null});
		this.drag = null;
	}

	onKey(event) {
		const step = event.ctrlKey ? 1 : Math.ceil(this.slices / 50);
		const slice = {ArrowLeft: this.cursor - step, ArrowRight: this.cursor + step, Home: 0, End: this.slices};
		const rows = {ArrowUp: -1, ArrowDown: 1, PageUp: -5, PageDown: 5};
		if (event.altKey) return;
		if (event.key in slice) {
			this.cursor = clamp(slice[event.key], 0, this.slices - 1);
			if (event.shiftKey) this.extendTo(this.cursor);
			else this.anchor = this.cursor;
		} else if (event.key in rows) {
			this.row = clamp(this.row + rows[event.key], 0, this.strips.length - 1);
		} else if (event.key === " " || event.key === "Enter") {
			this.pick(this.strips[this.row]);
		} else {
			return;
		}
		event.preventDefault();
		this.surface.reveal(this.row * STRIP, AXIS + STRIP);
		this.surface.announce(this.describe(this.strips[this.row], this.cursor), this.xOf(this.cursor),
			AXIS + (this.row + 0.5) * STRIP);
		this.draw();
	}
}
