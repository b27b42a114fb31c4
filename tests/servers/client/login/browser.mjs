// A browser for a provider that asks nothing: it follows the redirects. First it forges an answer.
const page = new URL(process.argv[2]);
await fetch(`${page.searchParams.get('redirect_uri')}?code=forged&state=forged`);
await fetch(page);
