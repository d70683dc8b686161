import { attempt } from "../lib/actions.js";
import { byId } from "../lib/dom.js";
import { watchJobs } from "../lib/jobs.js";

attempt(() => watchJobs(byId("jobs"), { wanted: () => true }));
