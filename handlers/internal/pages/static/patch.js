// patch changes the page into a fresh copy of it. It keeps every node that it can, and with them
// focus, selection, scrolling and typing.
"use strict";

const patch = (() => {
  // These attributes, and the content of an element with data-own, are the browser's and not the server's.
  const ownAttributes = ["open", "aria-busy"];

  // keyOf says which thing a node shows. Only a node with the same key is changed into another,
  // so that a link under the reader's focus never turns into a link to something else.
  function keyOf(node) {
    if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
    if (node.id) return `${node.nodeName}#${node.id}`;
    const link = node.matches("li, tr") ? node.querySelector("a") : node;
    const time = node.matches("li") ? node.querySelector("time") : null;
    return [node.nodeName, node.classList?.[0], node.getAttribute("name"), link?.getAttribute("href"), time?.dateTime].join();
  }

  // A form that someone is using stays when the server no longer offers it. Sending it tells them why.
  const inUse = (node) =>
    node.matches?.(".menu, form") && (node.matches(".menu[open]:has(form), [aria-busy]") || node.querySelector("output:not(:empty)"));

  function patchAttributes(node, fresh) {
    for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (ownAttributes.includes(name) || value === node.getAttribute(name)) continue;
      if (value === null) node.removeAttribute(name);
      else node.setAttribute(name, value);
    }
  }

  function patchNode(node, fresh) {
    if (node.isEqualNode(fresh)) return;
    if (node.nodeType !== Node.ELEMENT_NODE) {
      node.nodeValue = fresh.nodeValue;
    } else if (!node.hasAttribute("data-own")) {
      patchAttributes(node, fresh);
      patchChildren(node, fresh);
    }
  }

  function patchChildren(parent, fresh) {
    const spare = Map.groupBy(parent.childNodes, keyOf);
    const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
    const unwanted = new Set([...spare.values()].flat());
    for (const node of unwanted) if (!inUse(node)) node.remove();
    let next = parent.firstChild;
    for (const [known, child] of pairs) {
      // Moving an element resets its scrolling, so it is text that moves out of an element's way.
      while (next && next !== known && (unwanted.has(next) || (known?.tagName && !next.tagName))) {
        const passed = next;
        next = next.nextSibling;
        if (!unwanted.has(passed)) passed.remove(); // it is put back when its turn comes
      }
      if (known && known === next) next = next.nextSibling;
      else parent.insertBefore(known ?? child, next);
      if (known) patchNode(known, child);
    }
  }

  // refocus gives the focus back to what has moved, or to the same link where its row has gone to another list.
  function refocus(focused) {
    if (!focused || focused === document.activeElement) return;
    const twin = (link) => link.href === focused.href && link.className === focused.className;
    (focused.isConnected ? focused : [...document.links].find(twin))?.focus({ preventScroll: true });
  }

  return (page) => {
    const focused = document.activeElement;
    const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
    const selected = isCollapsed ? [] : [anchorNode, focusNode].map((node) => [node, node.textContent]);
    document.title = page.title;
    patchNode(document.body, page.body);
    refocus(focused);
    if (selected.length && selected.every(([node, text]) => node.isConnected && node.textContent === text)) {
      getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
    }
  };
})();
