// Zoom and search for the SVG flame graph. Without scripts it is still a picture with tooltips.
"use strict";

const LETTER_WIDTH = 7.25;
const SLACK = 0.01;
const search = document.getElementById("search");
const boxes = Array.from(document.getElementById("boxes").children, (group) => {
	const [title, rect, text] = group.children;
	const [x, y, width] = ["x", "y", "width"].map((name) => Number(rect.getAttribute(name)));
	const name = title.textContent.slice(0, title.textContent.lastIndexOf(" ("));
	return {group, rect, text, x, y, width, name, label: text.textContent, fill: rect.getAttribute("fill")};
});
const root = boxes[0];

function fit(name, width) {
	const letters = Math.floor((width - 6) / LETTER_WIDTH);
	if (name.length <= letters) return name;
	if (letters < 3) return "";
	return name.includes("::") ? "…" + name.slice(1 - letters) : name.slice(0, letters - 1) + "…";
}

function holds(outer, inner) {
	return inner.y <= outer.y && inner.x >= outer.x - SLACK && inner.x + inner.width <= outer.x + outer.width + SLACK;
}

function zoom(target) {
	const scale = root.width / target.width;
	for (const box of boxes) {
		const above = holds(box, target);
		const x = above ? root.x : root.x + (box.x - target.x) * scale;
		const width = above ? root.width : box.width * scale;
		box.group.style.display = above || holds(target, box) ? "" : "none";
		box.rect.setAttribute("x", x);
		box.rect.setAttribute("width", width);
		box.text.setAttribute("x", x + 3);
		box.text.textContent = target === root ? box.label : fit(box.name, width);
	}
}

function highlight(word) {
	let matched = 0;
	let end = 0;
	// Callers come before their callees, so a match inside another is not counted twice.
	for (const box of boxes) {
		const matches = word && box.name.toLowerCase().includes(word.toLowerCase());
		box.rect.setAttribute("fill", matches ? "#e879f9" : box.fill);
		if (matches && box.x >= end - SLACK) {
			matched += box.width;
			end = box.x + box.width;
		}
	}
	const percent = (100 * matched / root.width).toFixed(1);
	search.textContent = word ? `${word}: ${percent}%` : "Click a box to zoom · Search (/)";
}

const ask = () => highlight(prompt("Highlight functions whose name contains"));
for (const box of boxes) box.group.addEventListener("click", () => zoom(box));
search.addEventListener("click", ask);
window.addEventListener("keydown", (event) => {
	if (event.key === "Escape") zoom(root);
	if (event.key === "/") {
		event.preventDefault();
		ask();
	}
});
highlight("");
