// The profile: its sums under a filter, and its names and amounts as text. page.c writes it as gzipped JSON in base64:
//   title, event, kernel, processor, samples, lost
//   isTime       whether periods are nanoseconds
//   functions    [name, file, kind], where kind is an index of KINDS
//   nodes        the call tree as flat pairs: distance back to the parent, function. Node 0 is the root.
//   slices       how many equal parts of sliceLength nanoseconds the recording is cut into
//   threads      {name, pid, tid, weights}; weights are flat triples in order of time: slice, node, self period
//   comparison   if true, the two "threads" are the recordings before and after
//   sources      {function, path, remark, lines}; a line is [number, self period, text]
/* exported KINDS, Profile, TopDown, BottomUp, loadData, percentText, shortName */
"use strict";

const KINDS = ["user", "kernel", "JIT", "inlined", "thread", "waiting"];

async function loadData(base64) {
	const text = atob(base64);
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
	return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function amountText(amount, isTime) {
	const units = isTime ? [" ns", " µs", " ms", " s"] : ["", "K", "M", "G", "T", "P"];
	let unit = 0;
	for (; amount >= 999.5 && unit + 1 < units.length; unit++) amount /= 1000;
	return amount ? amount.toFixed(!unit || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2) + units[unit] : "0";
}

function percentText(part, whole) {
	const percent = whole ? 100 * part / whole : 0;
	return percent && percent < 0.05 ? "<0.1%" : percent.toFixed(1) + "%";
}

// Empties the brackets that are more than `kept` deep. Those of "operator<<" and "->" are only signs.
function foldBrackets(name, kept) {
	let depth = 0;
	return name.replace(/operator(?:\(\)|<=>|[<>=-]{1,2})|->|\(\)|[<(>)]|[^<(>)o-]+|./g, (token) => {
		if (token === "<" || token === "(") return ++depth <= kept ? token : depth === kept + 1 ? token + "…" : "";
		if (depth && (token === ">" || token === ")")) depth--;
		return depth <= kept ? token : "";
	});
}

// Gives up arguments first and then scopes, so that the function's own name goes last.
function shortName(name, letters) {
	let rest = name;
	for (let kept = 1; kept >= 0 && rest.length > letters; kept--) rest = foldBrackets(name, kept);
	for (let scope; rest.length > letters && (scope = rest.indexOf("::", 2)) > 0;) rest = "…" + rest.slice(scope);
	if (rest.length > letters) rest = rest.replace(/^…::/, "");
	return rest.length > letters ? rest.slice(0, letters - 1) + "…" : rest;
}

// Nodes are renumbered depth first, so that a subtree is the range from `node` to `end[node]` and no walk recurses.
class Profile {
	constructor(data) {
		this.data = data;
		this.functions = data.functions.map(([name, file, kind], id) => ({id, name, file, kind: KINDS[kind]}));
		const place = this.readTree(data.nodes);
		this.threads = data.threads.map((thread) => this.readThread(thread, place));
		this.markOutermost();
		this.sides = data.comparison ? this.threads.map((thread) => this.weigh([thread], null)) : null;
		this.unfiltered = this.weigh(this.threads, null);
		this.whole = this.unfiltered.sum;
		data.nodes = data.threads = null;
	}

	// Returns each node's new number.
	readTree(pairs) {
		const count = pairs.length / 2;
		const array = () => new Int32Array(count);
		const size = array().fill(1), place = array(), free = array().fill(1);
		Object.assign(this, {count, parent: array(), end: array().fill(count), functionOf: array()});
		for (let node = count - 1; node > 0; node--) size[node - pairs[2 * node]] += size[node];
		for (let node = 1; node < count; node++) {
			const parent = node - pairs[2 * node], at = free[parent];
			place[node] = at;
			free[node] = at + 1;
			free[parent] = this.end[at] = at + size[node];
			this.parent[at] = place[parent];
			this.functionOf[at] = pairs[2 * node + 1];
		}
		return place;
	}

	readThread({name, pid, tid, weights}, place) {
		const count = weights.length / 3;
		const slices = new Uint16Array(count), nodes = new Int32Array(count), periods = new Float64Array(count);
		let total = 0, peak = 0;
		for (let i = 0, inSlice = 0; i < count; i++) {
			slices[i] = weights[3 * i];
			nodes[i] = place[weights[3 * i + 1]];
			total += periods[i] = weights[3 * i + 2];
			inSlice = (i && slices[i] === slices[i - 1] ? inSlice : 0) + periods[i];
			peak = Math.max(peak, inSlice);
		}
		return {name, pid, tid, slices, nodes, periods, total, peak};
	}

	// Only a function's outermost call counts for its total, or recursion would count twice.
	markOutermost() {
		const coveredTo = new Int32Array(this.functions.length), depth = new Int32Array(this.count);
		this.outermost = new Uint8Array(this.count);
		this.depth = 0;
		for (let node = 1; node < this.count; node++) {
			depth[node] = depth[this.parent[node]] + 1;
			this.depth = Math.max(this.depth, depth[node]);
			if (node < coveredTo[this.functionOf[node]]) continue;
			coveredTo[this.functionOf[node]] = this.end[node];
			this.outermost[node] = 1;
		}
	}

	// The sums of these threads, by node and by function. `range` is the first and last slice, or null for all.
	weigh(threads, range) {
		const [first, last] = range || [0, this.data.slices];
		const {parent, functionOf, outermost} = this;
		const self = new Float64Array(this.count);
		for (const {slices, nodes, periods} of threads) {
			for (let i = 0; i < slices.length && slices[i] <= last; i++) {
				if (slices[i] >= first) self[nodes[i]] += periods[i];
			}
		}
		const total = self.slice();
		const functionSelf = new Float64Array(this.functions.length), functionTotal = functionSelf.slice();
		for (let node = this.count - 1; node > 0; node--) {
			total[parent[node]] += total[node];
			functionSelf[functionOf[node]] += self[node];
			if (outermost[node]) functionTotal[functionOf[node]] += total[node];
		}
		return {self, total, functionSelf, functionTotal, sum: total[0]};
	}

	// Flags the functions whose name contains the text. Null for no text.
	search(text) {
		const word = text.toLowerCase();
		return word ? Uint8Array.from(this.functions, ({id, name}) => id && name.toLowerCase().includes(word)) : null;
	}

	// The weight of the stacks that have a flagged function.
	matchedWeight(sums, matches) {
		let weight = 0;
		for (let node = 1; node < this.count; node++) {
			if (!matches[this.functionOf[node]]) continue;
			weight += sums.total[node];
			node = this.end[node] - 1;
		}
		return weight;
	}

	// A function's callers or callees as {id, weight, after}. A stack counts once for each of them.
	neighbours(sums, id, wantCallers) {
		const found = new Map();
		for (let node = 1; node < this.count; node++) {
			const caller = this.functionOf[this.parent[node]], callee = this.functionOf[node];
			const other = wantCallers ? caller : callee;
			if ((wantCallers ? callee : caller) !== id || !other || !sums.total[node]) continue;
			if (!found.has(other)) found.set(other, {id: other, weight: 0, after: 0, coveredTo: 0});
			const entry = found.get(other);
			if (node < entry.coveredTo) continue;
			entry.coveredTo = this.end[node];
			entry.weight += sums.total[node];
			entry.after += this.sides ? this.sides[1].total[node] : 0;
		}
		return Array.from(found.values());
	}

	amount(weight) {
		return amountText(weight, this.data.isTime);
	}

	change(difference) {
		return (difference > 0 ? "+" : difference < 0 ? "−" : "") + this.amount(Math.abs(difference));
	}

	time(slice) {
		return amountText(slice * this.data.sliceLength, true);
	}
}

// The flame graph's two trees make a box's children only when it is wide enough to show them.
// In a comparison `weight` is both sides together, and `after` is the second side's part of it.
function newBox(parent, id, weight, after) {
	return {parent, id, weight, after, depth: parent ? parent.depth + 1 : 0, children: null, from: 0, to: 0};
}

// A box's `from` is its node.
class TopDown {
	constructor(profile, sums) {
		Object.assign(this, {profile, sums});
		this.root = this.boxOf(null, 0);
	}

	boxOf(parent, node) {
		const {functionOf, sides} = this.profile;
		const box = newBox(parent, functionOf[node], this.sums.total[node], sides ? sides[1].total[node] : 0);
		box.from = node;
		return box;
	}

	children(box) {
		if (box.children) return box.children;
		const {end, unfiltered: {total}} = this.profile;
		box.children = [];
		for (let node = box.from + 1; node < end[box.from]; node = end[node]) {
			if (this.sums.total[node]) box.children.push(this.boxOf(box, node));
		}
		// By their weight in the whole recording, so that boxes keep their order while a filter moves.
		return box.children.sort((a, b) => total[b.from] - total[a.from]);
	}
}

// A box owns the stacks from `from` to `to`. Each has its leaf, and its cursor at the next frame outwards.
class BottomUp {
	constructor(profile, sums) {
		Object.assign(this, {profile, sums, leaves: new Int32Array(profile.count)});
		this.root = newBox(null, 0, sums.sum, profile.sides ? profile.sides[1].sum : 0);
		for (let node = 1; node < profile.count; node++) {
			if (sums.self[node]) this.leaves[this.root.to++] = node;
		}
		this.cursors = this.leaves.slice();
		this.spare = [this.leaves.slice(), this.leaves.slice()];
		this.childOf = new Array(profile.functions.length).fill(null);
	}

	children(box) {
		if (box.children) return box.children;
		const {functionOf, sides} = this.profile;
		const {leaves, cursors, childOf} = this;
		box.children = [];
		for (let i = box.from; i < box.to; i++) {
			if (!cursors[i]) continue;
			const id = functionOf[cursors[i]];
			if (!childOf[id]) box.children.push(childOf[id] = newBox(box, id, 0, 0));
			childOf[id].weight += this.sums.self[leaves[i]];
			if (sides) childOf[id].after += sides[1].self[leaves[i]];
			childOf[id].to++;
		}
		this.handDown(box);
		for (const child of box.children) childOf[child.id] = null;
		return box.children.sort((a, b) => b.weight - a.weight);
	}

	// A counting sort of the box's stacks by child. On entry a child's `to` is its count.
	handDown(box) {
		const {functionOf, parent} = this.profile;
		const {leaves, cursors, childOf, spare: [sortedLeaves, sortedCursors]} = this;
		let end = box.from;
		for (const child of box.children) {
			child.from = end;
			end += child.to;
			child.to = child.from;
		}
		for (let i = box.from; i < box.to; i++) {
			if (!cursors[i]) continue;
			const at = childOf[functionOf[cursors[i]]].to++;
			sortedLeaves[at] = leaves[i];
			sortedCursors[at] = parent[cursors[i]];
		}
		for (let i = box.from; i < end; i++) {
			leaves[i] = sortedLeaves[i];
			cursors[i] = sortedCursors[i];
		}
	}
}
