import { LangChainInstrumentation } from "@arizeai/openinference-instrumentation-langchain";
import * as callbacks from "@langchain/core/callbacks/manager";
import { serve } from "./host.mjs";
import { converse } from "./langgraph-loop.mjs";

new LangChainInstrumentation().manuallyInstrument(callbacks);
serve(converse);
