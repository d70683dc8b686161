import { onClick } from "../lib/actions.js";
import { api } from "../lib/api.js";

/** Make each button with a project's id in `data-leave` take the user out of that project. */
export function offerLeaving() {
  for (const button of document.querySelectorAll("button")) {
    if (!button.dataset.leave) continue;
    onClick(button, async () => {
      if (!confirm(`Leave ${button.dataset.name}? Your readings stay. You need a new invitation to come back.`)) return;
      await api("DELETE", `/api/projects/${button.dataset.leave}/membership/`);
      location.assign("/");
    });
  }
}
