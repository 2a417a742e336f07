import * as callbackManagerModule from "@langchain/core/callbacks/manager";
import { LangChainInstrumentation } from "@traceloop/instrumentation-langchain";
import { serve } from "./host.mjs";
import { converse } from "./langgraph-loop.mjs";

new LangChainInstrumentation().manuallyInstrument({ callbackManagerModule });
serve(converse);
