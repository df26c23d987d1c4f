// `data.rows` comes from views/trace_list.py, which escapes every user's text.
export default function ({ data, parentElement, setTriggerValue }) {
  const list = parentElement.querySelector(".ra-list");
  if (list.rows !== data.rows) list.innerHTML = list.rows = data.rows;
  for (const row of list.children) {
    const current = row.dataset.case === data.case && row.dataset.repeat === data.repeat;
    row.setAttribute("aria-current", current);
    // Not scrollIntoView, which would move the whole page as well.
    const above = row.offsetTop - list.scrollTop;
    if (current && (above < 0 || above + row.offsetHeight > list.clientHeight))
      list.scrollTop = row.offsetTop - list.clientHeight / 3;
  }
  list.onclick = (event) => {
    const row = event.target.closest(".ra-entry");
    if (row) setTriggerValue("picked", { case: row.dataset.case, repeat: row.dataset.repeat });
  };
}
