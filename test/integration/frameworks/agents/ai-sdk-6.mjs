import * as ai from "ai6";
import { MockLanguageModelV3 } from "ai6/test";
import { converse } from "./ai-sdk-loop.mjs";
import { serve } from "./host.mjs";

serve((order) => converse(ai, MockLanguageModelV3, order, { experimental_telemetry: { isEnabled: true } }));
