import { Hono } from "hono";
import * as validia from "validia";

/** A service that creates suites, adds cases and grades replies in one project's folder. */
export function createApp(project: string): Hono {
  const app = new Hono();

  app.post("/suites", async (c) => {
    const suite = await validia.createSuite(await bodyOf(c.req.raw), project);
    return c.json(validia.describeSuite(suite, project));
  });

  app.post("/suites/:name/cases", async (c) => {
    const suite = await validia.addCase(validia.locateSuite(project, c.req.param("name")), await bodyOf(c.req.raw));
    return c.json(validia.describeSuite(suite, project));
  });

  app.post("/suites/:name/cases/:id/check", async (c) => {
    const suite = await validia.loadSuite(validia.locateSuite(project, c.req.param("name")));
    return c.json(await validia.checkReply(suite, c.req.param("id"), validia.parseReply(await bodyOf(c.req.raw))));
  });

  app.get("/prompt-questions", (c) => {
    const { answer = "label", labels = "" } = c.req.query();
    const grade = { type: answer as validia.AnswerType, labels: labels.split(",").filter(Boolean) };
    return c.json(validia.promptQuestions(validia.defaultTemplate(), grade));
  });

  app.onError((error, c) => {
    if (error instanceof validia.SpecError) return c.json({ problems: error.problems }, 422);
    console.error(error);
    return c.json({ problems: ["internal error"] }, 500);
  });
  return app;
}

async function bodyOf(request: Request): Promise<any> {
  // A web page can send a plain-text POST to localhost unasked, but not one of this type.
  if (!request.headers.get("content-type")?.startsWith("application/json")) {
    throw new validia.SpecError("send the body as application/json");
  }
  return request.json().catch(() => Promise.reject(new validia.SpecError("the body is not JSON")));
}
