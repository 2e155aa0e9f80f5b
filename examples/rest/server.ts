import { createApp } from "./app.ts";

// The service has no login, so it listens on this machine only.
export default {
  hostname: "127.0.0.1",
  port: Number(process.env.PORT ?? 3000),
  fetch: createApp(process.env.PROJECT ?? ".").fetch,
};
