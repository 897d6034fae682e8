// The page around the views: what they draw on, the state they share, and the controls that change it.
/* global FlameGraph, FunctionDetails, FunctionTable, Profile, Timeline, loadData, percentText */
/* exported Surface */
"use strict";

function byId(id) {
	return document.getElementById(id);
}

// Strings among the children become text, never markup.
function element(tag, className, ...children) {
	const made = document.createElement(tag);
	made.className = className;
	made.append(...children);
	return made;
}

function clamp(value, least, most) {
	return Math.max(least, Math.min(value, most));
}

function reveal(view, top, height) {
	view.scrollTop = clamp(view.scrollTop, top + height - view.clientHeight, top);
}

// A canvas as large as a scrolling view, which stays in place while content of any height passes through it.
class Surface {
	constructor(view, onResize, onRedraw) {
		Object.assign(this, {view, canvas: element("canvas", ""), top: 0});
		this.content = view.appendChild(element("div", "", this.canvas));
		new ResizeObserver(onResize).observe(view);
		window.addEventListener("resize", onRedraw); // which a move to a denser screen also sends
		for (const type of ["scroll", "focus", "blur"]) view.addEventListener(type, onRedraw);
		view.addEventListener("blur", () => {
			this.pointed = false;
			this.tell(null);
		});
		view.addEventListener("wheel", () => this.tell(null), {passive: true});
		view.addEventListener("keydown", () => this.pointed = false, true);
		view.addEventListener("pointerdown", () => this.pointed = true);
	}

	get width() {
		return this.view.clientWidth;
	}

	get height() {
		return this.view.clientHeight;
	}

	hasKeyboard() {
		return document.activeElement === this.view && !this.pointed;
	}

	setContentHeight(height) {
		this.content.style.height = `${height}px`;
	}

	reveal(top, height) {
		reveal(this.view, top, height);
	}

	// Returns a clean context that measures in CSS pixels.
	begin() {
		const {canvas, width, height} = this;
		this.top = this.view.scrollTop;
		this.style = getComputedStyle(this.view);
		this.colours = {};
		Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
		// Setting the size also clears it.
		canvas.width = Math.round(width * devicePixelRatio);
		canvas.height = Math.round(height * devicePixelRatio);
		this.pen = canvas.getContext("2d");
		this.pen.scale(devicePixelRatio, devicePixelRatio);
		this.pen.font = `11px ${this.style.fontFamily}`;
		this.pen.textBaseline = "middle";
		this.letterWidth = this.pen.measureText("m").width;
		return this.pen;
	}

	colour(name) {
		return this.colours[name] || (this.colours[name] = this.style.getPropertyValue(`--${name}`));
	}

	text(text, x, y, width, colour) {
		this.pen.fillStyle = this.colour(colour);
		this.pen.fillText(text, x, y, width);
	}

	pointOf({clientX, clientY}) {
		const {left, top} = this.canvas.getBoundingClientRect();
		return {x: clientX - left, y: clientY - top};
	}

	// Shows lines in the tooltip, or hides it.
	tell(lines, point) {
		const tip = byId("tooltip"), {clientWidth, clientHeight} = document.documentElement;
		tip.hidden = !lines;
		if (!lines) return;
		tip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", "", line)));
		const x = clamp(point.clientX + 12, 4, clientWidth - tip.offsetWidth - 4);
		const fitsBelow = point.clientY + 20 + tip.offsetHeight < clientHeight;
		tip.style.translate = `${x}px ${fitsBelow ? point.clientY + 16 : point.clientY - 12 - tip.offsetHeight}px`;
	}

	// The tooltip for the keyboard, at a place in the content. Screen readers get it too.
	announce(lines, x, y) {
		const {left, top} = this.view.getBoundingClientRect();
		this.tell(lines, {clientX: left + x, clientY: top + y - this.view.scrollTop});
		byId("spoken").textContent = lines.join(", ");
	}
}

class Page {
	constructor(profile) {
		const state = {};
		const update = (changes) => this.update(changes);
		Object.assign(this, {profile, state, changed: new Set()});
		document.body.classList.add(profile.sides ? "comparison" : "single");
		this.showFacts();
		this.flame = new FlameGraph(profile, state, update);
		const others = profile.sides ? [FunctionTable, FunctionDetails] : [FunctionTable, FunctionDetails, Timeline];
		this.views = [this.flame, ...others.map((View) => new View(profile, state, update))];
		const scheme = matchMedia("(prefers-color-scheme: dark)");
		scheme.addEventListener("change", () => update({dark: scheme.matches}));
		// `selected` is the function that the reader chose, and `marked` has it outlined in the flame graph.
		// Rendering adds `sums` for the filter, and `shown` for the function whose details are on view.
		update({range: null, picked: new Set(), matches: null, selected: 0, marked: false, inverted: false,
			dark: scheme.matches});
		this.render();
		this.listen();
	}

	// Changes are drawn together in the next frame, so a drag never queues up work.
	update(changes) {
		if (!this.changed.size) requestAnimationFrame(() => this.render());
		Object.assign(this.state, changes);
		for (const key of Object.keys(changes)) this.changed.add(key);
	}

	render() {
		const {profile, state, changed} = this;
		if (!changed.size) return;
		this.changed = new Set();
		if (changed.has("range") || changed.has("picked")) {
			const {range, picked} = state;
			state.sums = picked.size || range ?
				profile.weigh(picked.size ? picked : profile.threads, range) : profile.unfiltered;
			changed.add("sums");
			this.showFilter();
		}
		if (changed.has("sums") || changed.has("matches")) this.showMatched();
		if (changed.has("dark")) document.documentElement.dataset.theme = state.dark ? "dark" : "light";
		byId("top-down").setAttribute("aria-pressed", !state.inverted);
		byId("inverted").setAttribute("aria-pressed", state.inverted);
		for (const view of this.views) view.render(changed);
	}

	showFacts() {
		const {profile} = this;
		const {data, sides, threads} = profile;
		const facts = sides ? [
			[`before: ${threads[0].name}`, profile.amount(sides[0].sum)],
			[`after: ${threads[1].name}`, profile.amount(sides[1].sum)],
			["change", profile.change(sides[1].sum - sides[0].sum), sides[1].sum > sides[0].sum ? "slower" : "faster"],
		] : [
			["total", profile.amount(profile.whole)], ["samples", data.samples.toLocaleString("en")],
			["duration", profile.time(data.slices)],
		];
		if (data.lost) facts.push(["lost samples", data.lost.toLocaleString("en"), "slower"]);
		byId("title").textContent = byId("title").title = data.title;
		byId("machine").textContent =
			[data.event, data.kernel && `Linux ${data.kernel}`, data.processor].filter(Boolean).join(" · ");
		byId("facts").append(...facts.map(([name, value, className = ""]) =>
			element("div", "", element("dt", "", name), element("dd", className, value))));
	}

	showFilter() {
		const {profile, state: {range, picked, sums}} = this;
		const parts = [
			range && `${profile.time(range[0])} to ${profile.time(range[1] + 1)}`,
			picked.size && (picked.size > 1 ? `${picked.size} threads` : Array.from(picked)[0].name || "1 thread"),
		].filter(Boolean);
		byId("unfilter").hidden = !parts.length;
		byId("filter").textContent = parts.length ?
			`${parts.join(", ")}: ${profile.amount(sums.sum)} (${percentText(sums.sum, profile.whole)})` : "";
	}

	showMatched() {
		const {profile, state: {sums, matches}} = this;
		const share = (side) => percentText(profile.matchedWeight(side, matches), side.sum);
		byId("matched").textContent = matches ? `${(profile.sides || [sums]).map(share).join(" → ")} matched` : "";
	}

	search(text) {
		byId("search").value = text;
		this.update({matches: this.profile.search(text), selected: text ? 0 : this.state.shown});
	}

	unfilter() {
		this.update({range: null, picked: new Set()});
	}

	// Undoes one thing, starting with what has the focus.
	escape({target}) {
		const {state, flame} = this;
		const unfilter = (state.range || state.picked.size) && (() => this.unfilter());
		const unsearch = state.matches && (() => this.search(""));
		const unzoom = flame.path.length && (() => flame.reset());
		const own = {timeline: unfilter, search: unsearch || (() => byId("flame").focus())}[target.id];
		byId("tooltip").hidden = true;
		(own || unzoom || unsearch || unfilter || (() => this.update({marked: false})))();
	}

	listen() {
		const {state} = this;
		const toggleTheme = () => this.update({dark: !state.dark}), showHelp = () => byId("help").showModal();
		const clicks = {
			"theme": toggleTheme,
			"show-help": showHelp,
			"help": () => byId("help").close(),
			"unfilter": () => this.unfilter(),
			"top-down": () => this.update({inverted: false}),
			"inverted": () => this.update({inverted: true}),
		};
		const keys = {
			"/": () => byId("search").select(),
			"?": showHelp,
			"d": toggleTheme,
			"i": () => this.update({inverted: !state.inverted}),
			"t": () => byId("timeline").focus(),
			"g": () => byId("flame").focus(),
			"f": () => byId("table").focus(),
			"Escape": (event) => this.escape(event),
		};
		for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
		byId("search").addEventListener("input", ({target}) => this.search(target.value));
		window.addEventListener("keydown", (event) => {
			const typing = event.target.id === "search" && event.key !== "Escape";
			if (!keys[event.key] || typing || event.ctrlKey || event.metaKey || event.altKey) return;
			if (byId("help").open) return;
			event.preventDefault();
			keys[event.key](event);
		});
	}
}

loadData(byId("data").textContent).then((data) => new Page(new Profile(data))).catch((error) => {
	document.body.className = "";
	byId("loading").textContent = `This profile cannot be shown. The file may be cut short. (${error})`;
	throw error;
});
