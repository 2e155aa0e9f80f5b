// Few runs need this library. Only `require` loads one both on first use and synchronously, in a bundle too.
module.exports = () => require("re2js");
