// The flame graph. It grows downwards, so that deep stacks scroll like a page.
/* global BottomUp, Surface, TopDown, byId, element, percentText, shortName */
/* exported FlameGraph */
"use strict";

const FLAME_ROW = 19;
const LEAST_WIDTH = 1.5;
const HUES = {user: 16, kernel: 198, JIT: 120, inlined: 37, waiting: 262};

// The shade depends on the name alone, so a function looks the same everywhere.
function kindColour({name, kind}, dark) {
	if (kind === "thread") return dark ? "hsl(222,10%,62%)" : "hsl(222,16%,86%)";
	let hash = 0;
	for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
	const saturation = (dark ? 70 : 92) * (kind === "JIT" ? 0.55 : kind === "kernel" ? 0.85 : 1);
	return `hsl(${HUES[kind] + hash % 12},${saturation}%,${(dark ? 58 : 70) + (hash >>> 4) % 8}%)`;
}

function changeColour(before, after, dark) {
	const change = Math.abs(after - before) / Math.max(before, after, 1);
	const saturation = Math.min(change * 400, dark ? 72 : 88);
	return `hsl(${after > before ? 4 : 212},${saturation}%,${dark ? 68 - 6 * change : 89 - 20 * change}%)`;
}

class FlameGraph {
	constructor(profile, state, update) {
		Object.assign(this, {profile, state, update, rows: [], path: [], colours: [], hovered: null});
		this.surface = new Surface(byId("flame"), () => {
			this.layOut();
			this.draw();
		}, () => this.draw());
		this.surface.view.style.setProperty("--wanted", `${(profile.depth + 1) * FLAME_ROW}px`);
		const {canvas, view} = this.surface;
		canvas.addEventListener("pointermove", (event) => this.hover(this.boxAt(event), event));
		canvas.addEventListener("pointerleave", () => this.hover(null));
		canvas.addEventListener("click", (event) => this.choose(this.boxAt(event)));
		view.addEventListener("keydown", (event) => this.onKey(event));
		byId("unzoom").addEventListener("click", () => this.reset());
	}

	render(changed) {
		const {profile, state} = this;
		if (changed.has("inverted")) this.path = [];
		if (changed.has("sums") || changed.has("inverted")) {
			this.tree = new (state.inverted ? BottomUp : TopDown)(profile, state.sums);
			this.hovered = null;
			this.cursor = this.zoomed = this.follow(this.path);
			this.layOut();
		}
		if (changed.has("inverted")) this.surface.view.scrollTop = 0;
		if (changed.has("dark")) {
			this.colours = [];
			this.showLegend();
		}
		this.draw();
	}

	// The zoom is kept as a path of functions, which outlives a change of filter.
	follow(path) {
		let box = this.tree.root;
		for (const id of path) {
			const child = this.tree.children(box).find((candidate) => candidate.id === id);
			if (!child) break;
			box = child;
		}
		return box;
	}

	showLegend() {
		const {dark} = this.state;
		const entries = this.profile.sides ?
			[["faster", changeColour(4, 1, dark)], ["same", changeColour(1, 1, dark)],
				["slower", changeColour(1, 4, dark)]] :
			Object.keys(HUES).filter((kind) => this.profile.functions.some((entry) => entry.kind === kind))
				.map((kind) => [kind, kindColour({name: "E", kind}, dark)]);
		byId("legend").replaceChildren(...entries.map(([text, colour]) => {
			const entry = element("span", "", text);
			entry.style.setProperty("--swatch", colour);
			return entry;
		}));
	}

	// Fills `rows` with {box, x, width}. Neighbours that are too thin to draw become one {ids, x, width}.
	layOut() {
		const {zoomed, surface} = this;
		if (!zoomed) return;
		const scale = surface.width / zoomed.weight;
		this.rows = [];
		for (let box = zoomed; box; box = box.parent) this.rows[box.depth] = [{box, x: 0, width: surface.width}];
		for (;;) {
			const row = [];
			for (const {box, x} of this.rows[this.rows.length - 1]) {
				if (box) this.placeChildren(row, box, x, scale);
			}
			if (!row.length) break;
			this.rows.push(row);
		}
		surface.setContentHeight(this.rows.length * FLAME_ROW);
		byId("unzoom").hidden = !zoomed.parent;
	}

	placeChildren(row, parent, x, scale) {
		let thin = null;
		for (const box of this.tree.children(parent)) {
			const width = box.weight * scale;
			if (width >= LEAST_WIDTH) {
				row.push({box, x, width});
				thin = null;
			} else if (thin) {
				thin.width += width;
				thin.ids.push(box.id);
			} else {
				row.push(thin = {ids: [box.id], x, width});
			}
			x += width;
		}
	}

	colourOf(box) {
		const {dark, matches} = this.state;
		if (matches && !matches[box.id]) return this.surface.colour("faint");
		if (this.profile.sides) return changeColour(box.weight - box.after, box.after, dark);
		if (matches) return this.surface.colour("match");
		return this.colours[box.id] || (this.colours[box.id] = kindColour(this.profile.functions[box.id], dark));
	}

	draw() {
		const {surface} = this;
		const pen = surface.begin();
		const first = Math.floor(surface.top / FLAME_ROW);
		this.rows.slice(first, first + Math.ceil(surface.height / FLAME_ROW) + 1).forEach((row, index) => {
			for (const placed of row) this.drawBox(pen, placed, (first + index) * FLAME_ROW - surface.top);
		});
		if (this.tree && !this.tree.root.weight) surface.text("No samples here.", 4, FLAME_ROW * 1.6, 200, "muted");
	}

	drawBox(pen, {box, ids, x, width}, y) {
		const {surface, state} = this;
		const inner = width > 3 ? width - 1 : width * 0.75;
		const hidesMatch = !box && state.matches && ids.some((id) => state.matches[id]);
		pen.globalAlpha = hidesMatch || (box && box.depth < this.zoomed.depth) ? 0.6 : 1;
		pen.fillStyle = box ? this.colourOf(box) : surface.colour(hidesMatch ? "match" : "faint");
		if (width > 16) {
			pen.beginPath();
			pen.roundRect(x, y, inner, FLAME_ROW - 1, 2.5);
			pen.fill();
		} else {
			pen.fillRect(x, y, inner, FLAME_ROW - 1);
		}
		pen.globalAlpha = 1;
		if (!box) return;
		const hasCursor = box === this.cursor && surface.hasKeyboard();
		if (hasCursor || box === this.hovered || (state.marked && box.id === state.selected)) {
			pen.lineWidth = hasCursor ? 3 : 1.5;
			pen.strokeStyle = surface.colour("text");
			pen.strokeRect(x + 0.5, y + 0.5, inner - 1, FLAME_ROW - 2);
		}
		const letters = Math.floor((width - 8) / surface.letterWidth);
		if (letters < 3) return;
		const dimmed = state.matches && !state.matches[box.id];
		const name = shortName(this.profile.functions[box.id].name, letters);
		surface.text(name, x + 4, y + FLAME_ROW / 2, width - 8, dimmed ? "muted" : "ink");
	}

	boxAt(event) {
		const {x, y} = this.surface.pointOf(event);
		const row = this.rows[Math.floor((y + this.surface.top) / FLAME_ROW)] || [];
		const placed = row.find((entry) => x >= entry.x && x < entry.x + entry.width);
		return placed ? placed.box : null;
	}

	describe({id, weight, after}) {
		const {profile, state} = this;
		const {name, file, kind} = profile.functions[id];
		const before = weight - after;
		const amounts = profile.sides ?
			`${profile.amount(before)} before, ${profile.amount(after)} after: ${profile.change(after - before)}` :
			`${profile.amount(weight)} · ${percentText(weight, state.sums.sum)} of all` +
			(weight < this.zoomed.weight && this.zoomed.parent ?
				` · ${percentText(weight, this.zoomed.weight)} of the zoom` : "");
		return [name, amounts, file && `${file} · ${kind}`];
	}

	hover(box, event) {
		this.surface.tell(box && this.describe(box), event);
		this.surface.canvas.style.cursor = box ? "pointer" : "";
		if (box === this.hovered) return;
		this.hovered = box;
		this.draw();
	}

	choose(box) {
		if (!box) return;
		this.zoom(box);
		if (box.id) this.update({selected: box.id, marked: false});
	}

	zoom(target) {
		this.cursor = this.zoomed = target;
		this.path = [];
		for (let box = target; box.parent; box = box.parent) this.path[box.depth - 1] = box.id;
		this.layOut();
		this.surface.reveal(target.depth * FLAME_ROW, 4 * FLAME_ROW);
		this.surface.tell(null);
		this.draw();
	}

	reset() {
		this.zoom(this.tree.root);
	}

	onKey(event) {
		const {cursor, zoomed, surface} = this;
		const boxesOf = (depth) => (this.rows[depth] || []).map(({box}) => box).filter(Boolean);
		const row = boxesOf(cursor.depth);
		const widest = (best, box) => box.parent === cursor && (!best || box.weight > best.weight) ? box : best;
		const actions = {
			ArrowLeft: () => row[row.indexOf(cursor) - 1],
			ArrowRight: () => row[row.indexOf(cursor) + 1],
			ArrowUp: () => cursor.parent,
			ArrowDown: () => boxesOf(cursor.depth + 1).reduce(widest, null),
			Home: () => zoomed,
			Enter: () => this.choose(cursor),
			Backspace: () => this.zoom(zoomed.parent || zoomed),
		};
		if (!actions[event.key] || event.altKey) return;
		event.preventDefault();
		const box = this.cursor = actions[event.key]() || this.cursor;
		const placed = this.rows[box.depth].find((entry) => entry.box === box) || {x: 0};
		surface.reveal(box.depth * FLAME_ROW, FLAME_ROW);
		surface.announce(this.describe(box), placed.x, (box.depth + 0.5) * FLAME_ROW);
		this.draw();
	}
}
