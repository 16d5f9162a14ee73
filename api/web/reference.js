// Starts Swagger UI. Its validator is a service on another host, so it is off.

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null,
  // Drawing every route and model at once takes seconds.
  docExpansion: "none",
  defaultModelsExpandDepth: 0,
});
