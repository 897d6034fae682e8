// The table of functions, and the callers, callees and source of the selected one.
/* global byId, clamp, element, percentText, reveal, shortName */
/* exported FunctionTable, FunctionDetails */
"use strict";

const TABLE_ROW = 24;
const MOST_NEIGHBOURS = 40;
const NAME_LETTER = 7.3;

function barCell(text, fraction, className = "") {
	const cell = element("span", `number bar ${className}`, text);
	cell.style.setProperty("--share", fraction || 0);
	return cell;
}

function changeCell(profile, change) {
	const whole = Math.max(profile.sides[0].sum, profile.sides[1].sum);
	return barCell(profile.change(change), Math.abs(change) / whole, change > 0 ? "slower" : change ? "faster" : "");
}

function nameCell({name, kind}, width) {
	const cell = element("span", `name ${kind}`, shortName(name, Math.max(Math.floor(width / NAME_LETTER) - 4, 8)));
	cell.title = name;
	return cell;
}

// Each column has a title, a key that sorts in descending order unless it is text, and a cell.
function tableColumns(profile, state) {
	const {functions, sides} = profile;
	const amount = (title, key, className = "") =>
		({title, key, className, cell: (id) => element("span", "number", profile.amount(key(id)))});
	const share = (title, key) =>
		({title, key, cell: (id) => barCell(percentText(key(id), state.sums.sum), key(id) / state.sums.sum)});
	const change = (title, sums, className = "") => {
		const of = (id) => sides[1][sums][id] - sides[0][sums][id];
		return {title, className, key: (id) => Math.abs(of(id)), cell: (id) => changeCell(profile, of(id))};
	};
	const self = (id) => state.sums.functionSelf[id];
	const numbers = sides ? [
		amount("Before", (id) => sides[0].functionSelf[id]), amount("After", (id) => sides[1].functionSelf[id]),
		change("Change", "functionSelf"), change("With callees", "functionTotal", "wide spare"),
	] : [
		share("Self", self), amount(profile.data.isTime ? "Self time" : "Self count", self, "spare"),
		share("Total", (id) => state.sums.functionTotal[id]),
	];
	return [...numbers, {
		title: "Function", className: "name", isText: true,
		key: (id) => functions[id].name, cell: (id, width) => nameCell(functions[id], width),
	}, {
		title: "File", className: "file spare", isText: true,
		key: (id) => functions[id].file, cell: (id) => element("span", "", functions[id].file),
	}];
}

// Only the rows in view exist.
class FunctionTable {
	constructor(profile, state, update) {
		Object.assign(this, {profile, state, update, view: byId("table"), order: [], reversed: false});
		this.columns = tableColumns(profile, state);
		this.sortedBy = this.columns[profile.sides ? 2 : 0];
		for (const column of this.columns) {
			const button = element("button", "", column.title);
			button.addEventListener("click", () => this.sortBy(column));
			column.head = element("span", `${column.isText ? "" : "number"} ${column.className || ""}`, button);
			column.head.setAttribute("role", "columnheader");
			byId("columns").append(column.head);
		}
		this.view.addEventListener("scroll", () => this.draw());
		this.view.addEventListener("keydown", (event) => this.onKey(event));
		new ResizeObserver(() => this.draw()).observe(this.view);
	}

	render(changed) {
		const {state} = this;
		if (changed.has("sums") || changed.has("matches")) this.sort();
		if (changed.has("matches")) this.view.scrollTop = 0;
		// Until the reader chooses, the details follow the first row.
		state.shown = state.selected || this.order[0] || 0;
		const index = changed.has("selected") ? this.order.indexOf(state.shown) : -1;
		if (index >= 0) reveal(this.view, index * TABLE_ROW, 2 * TABLE_ROW);
		this.draw();
	}

	sortBy(column) {
		this.reversed = column === this.sortedBy && !this.reversed;
		this.sortedBy = column;
		this.sort();
		this.view.scrollTop = 0;
		this.draw();
	}

	sort() {
		const {sums: {functionTotal}, matches} = this.state;
		const {key, isText, head} = this.sortedBy;
		const ids = this.profile.functions.map(({id}) => id), keys = ids.map(key);
		const sign = Boolean(isText) === this.reversed ? -1 : 1;
		this.order = ids.filter((id) => functionTotal[id] && (!matches || matches[id]));
		this.order.sort((a, b) => keys[a] === keys[b] ? functionTotal[b] - functionTotal[a] :
			keys[a] < keys[b] ? -sign : sign);
		for (const column of this.columns) column.head.removeAttribute("aria-sort");
		head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
		byId("rows").style.height = `${this.order.length * TABLE_ROW}px`;
		byId("function-count").textContent = this.order.length.toLocaleString("en");
		this.view.setAttribute("aria-rowcount", this.order.length + 1);
	}

	draw() {
		const {view} = this;
		const first = Math.floor(view.scrollTop / TABLE_ROW);
		const width = byId("columns").querySelector(".name").offsetWidth;
		const ids = this.order.slice(first, first + Math.ceil(view.clientHeight / TABLE_ROW) + 1);
		byId("rows").replaceChildren(...ids.map((id, index) => this.rowOf(id, first + index, width)));
		view.setAttribute("aria-activedescendant", `function-${this.state.shown}`);
	}

	rowOf(id, index, nameWidth) {
		const row = element("div", "row", ...this.columns.map((column) => {
			const cell = column.cell(id, nameWidth);
			cell.className += ` ${column.className || ""}`;
			cell.setAttribute("role", "gridcell");
			return cell;
		}));
		row.id = `function-${id}`;
		row.style.top = `${index * TABLE_ROW}px`;
		row.setAttribute("role", "row");
		row.setAttribute("aria-rowindex", index + 2);
		row.setAttribute("aria-selected", id === this.state.shown);
		row.addEventListener("click", () => this.update({selected: id, marked: true}));
		return row;
	}

	onKey(event) {
		const page = Math.floor(this.view.clientHeight / TABLE_ROW) - 2, count = this.order.length;
		const step = {ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -count, End: count}[event.key];
		if (!step) return;
		event.preventDefault();
		const index = clamp(this.order.indexOf(this.state.selected || this.state.shown) + step, 0, count - 1);
		this.update({selected: this.order[index], marked: true});
	}
}

class FunctionDetails {
	constructor(profile, state, update) {
		Object.assign(this, {profile, state, update, id: 0});
		for (const list of [byId("callers"), byId("callees")]) {
			list.addEventListener("keydown", (event) => {
				const sibling = {ArrowUp: "previousSibling", ArrowDown: "nextSibling"}[event.key];
				if (!sibling || !event.target[sibling]) return;
				event.preventDefault();
				event.target[sibling].focus();
			});
		}
	}

	render(changed) {
		const {profile, state: {shown: id, sums, range, picked}} = this;
		const isNew = id !== this.id;
		this.id = id;
		byId("details").classList.toggle("empty", !id);
		if (!id || !(isNew || changed.has("sums"))) return;
		const {name, file} = profile.functions[id];
		const text = (key) => profile.sides ?
			profile.sides.map((side) => profile.amount(side[key][id])).join(" → ") :
			`${profile.amount(sums[key][id])} (${percentText(sums[key][id], sums.sum)})`;
		byId("selected").textContent = shortName(name, 140);
		byId("selected").title = name;
		byId("selected-facts").textContent =
			[file, `self ${text("functionSelf")}`, `total ${text("functionTotal")}`].filter(Boolean).join(" · ");
		this.showNeighbours(byId("callers"), profile.neighbours(sums, id, true));
		this.showNeighbours(byId("callees"), profile.neighbours(sums, id, false));
		byId("source-scope").hidden = !range && !picked.size;
		if (isNew && !profile.sides) this.showSource(byId("source"));
	}

	showNeighbours(list, entries) {
		const {profile} = this;
		const whole = this.state.sums.functionTotal[this.id], width = list.clientWidth - 64;
		const value = ({weight, after}) => profile.sides ? 2 * after - weight : weight;
		const hadFocus = list.contains(document.activeElement);
		entries.sort((a, b) => Math.abs(value(b)) - Math.abs(value(a)));
		list.replaceChildren(...entries.slice(0, MOST_NEIGHBOURS).map((entry, index) => {
			const cell = profile.sides ? changeCell(profile, value(entry)) :
				barCell(percentText(entry.weight, whole), entry.weight / whole);
			const button = element("button", "row", cell, nameCell(profile.functions[entry.id], width));
			button.tabIndex = index ? -1 : 0;
			button.addEventListener("click", () => this.update({selected: entry.id, marked: true}));
			return button;
		}));
		const more = entries.length - MOST_NEIGHBOURS;
		if (more > 0 || !entries.length) list.append(element("p", "note", more > 0 ? `and ${more} more` : "None"));
		list.scrollTop = 0;
		if (hadFocus) (list.querySelector("button") || byId("table")).focus();
	}

	showSource(view) {
		const weightOf = ({lines}) => lines.reduce((sum, line) => sum + line[1], 0);
		const listings = this.profile.data.sources.filter((listing) => listing.function === this.id)
			.sort((a, b) => weightOf(b) - weightOf(a));
		const whole = listings.reduce((sum, listing) => sum + weightOf(listing), 0);
		const peak = listings.flatMap(({lines}) => lines).reduce((most, line) => Math.max(most, line[1]), 1);
		view.replaceChildren(...listings.map((listing) => this.listingOf(listing, whole, peak)));
		if (!listings.length) {
			view.append(element("p", "note", "No source here. The page has it for the functions with the most " +
				"samples of their own, if they have debug information."));
		}
		const hottest = view.querySelector(".hottest");
		view.scrollTop = hottest ? hottest.offsetTop - view.clientHeight / 2 : 0;
	}

	listingOf({path, remark, lines}, whole, peak) {
		const listing = element("div", "listing", element("div", "path", path));
		if (remark) listing.append(element("p", "note", remark));
		lines.forEach(([number, period, text], index) => {
			const share = element("span", "heat", period ? percentText(period, whole) : "");
			const line = element("div", "line", share, element("span", "place", number), element("code", "", text));
			line.classList.toggle("hottest", period === peak);
			line.classList.toggle("gap", index > 0 && lines[index - 1][0] !== number - 1);
			if (period) line.style.setProperty("--heat", 0.1 + 0.9 * period / peak);
			listing.append(line);
		});
		return listing;
	}
}
