// Langfuse's handler only makes spans. Its own span processor, which would send them to Langfuse, is left out.
import { CallbackHandler } from "@langfuse/langchain";
import { serve } from "./host.mjs";
import { converse } from "./langgraph-loop.mjs";

serve((order) => converse(order, { callbacks: [new CallbackHandler()] }));
