import { OpenTelemetry } from "@ai-sdk/otel";
import * as ai from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { converse } from "./ai-sdk-loop.mjs";
import { serve } from "./host.mjs";

ai.registerTelemetry(new OpenTelemetry());
serve((order) => converse(ai, MockLanguageModelV4, order));
